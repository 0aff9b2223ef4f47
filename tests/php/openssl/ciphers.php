<?php
set_error_handler(fn($level, $message) => print("warning: $message\n"));
[$key, $text] = [hash('sha256', 'key', true), 'Attack at dawn, or a little after breakfast'];
foreach (['aes-128-cbc', 'AES-256-CBC', 'aes-256-ctr', 'aes-192-ecb', 'aes-128-cfb', 'des-ede3-cbc', 'chacha20'] as $cipher) {
    $iv = substr(str_repeat('iv', 8), 0, openssl_cipher_iv_length($cipher));
    $sealed = openssl_encrypt($text, $cipher, $key, 0, $iv);
    echo $cipher, ' ', openssl_cipher_key_length($cipher), " $sealed\n";
    var_dump(openssl_decrypt($sealed, $cipher, $key, 0, $iv) === $text);
}
foreach (['aes-256-gcm' => 12, 'aes-128-gcm' => 20, 'aes-192-gcm' => 8, 'aes-256-ccm' => 12, 'aes-128-ocb' => 12, 'chacha20-poly1305' => 12] as $cipher => $length) {
    $iv = str_repeat('n', $length);
    $sealed = openssl_encrypt($text, $cipher, $key, OPENSSL_RAW_DATA, $iv, $tag, 'header');
    echo $cipher, ' ', md5($sealed), ' ', bin2hex($tag), "\n";
    echo json_encode([
        openssl_decrypt($sealed, $cipher, $key, OPENSSL_RAW_DATA, $iv, $tag, 'header') === $text,
        openssl_decrypt($sealed, $cipher, $key, OPENSSL_RAW_DATA, $iv, $tag, 'forged'),
        openssl_decrypt($sealed, $cipher, $key, OPENSSL_RAW_DATA, $iv, strrev($tag), 'header'),
    ]), "\n";
}
var_dump(
    openssl_encrypt('a', 'aes-128-cbc', 'short'),
    openssl_encrypt('a', 'aes-128-cbc', 'short', 0, 'iv'),
    openssl_encrypt('a', 'aes-128-cbc', 'short', 0, str_repeat('iv', 9)),
    openssl_encrypt('a', 'aes-128-ecb', 'short', OPENSSL_DONT_ZERO_PAD_KEY),
    openssl_encrypt('a', 'aes-128-ecb', 'short', OPENSSL_ZERO_PADDING),
    openssl_encrypt('a', 'aes-128-gcm', $key, 0, 'twelve bytes'),
    openssl_encrypt('a', 'aes-128-gcm', $key, 0, '', $tag),
    openssl_encrypt('a', 'aes-128-gcm', $key, 0, 'twelve bytes', $tag, '', 99),
    openssl_encrypt('a', 'rot13', $key),
    openssl_decrypt('AAAAAAAAAAAAAAAAAAAAAA==', 'aes-128-ecb', $key),
    is_string(openssl_error_string()),
    in_array('aes-256-cbc', openssl_get_cipher_methods()),
    in_array('sha384', openssl_get_md_methods()),
    openssl_digest('a', 'sha3-256'),
    openssl_digest('a', 'none'),
    bin2hex(openssl_pbkdf2('password', 'salt', 24, 10, 'sha512-256')),
    strlen(openssl_random_pseudo_bytes(9, $isStrong)),
    $isStrong,
);
