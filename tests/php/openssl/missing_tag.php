<?php
// Without its tag, nothing vouches for a text. OpenSSL alone would let ChaCha20-Poly1305 through.
foreach (['chacha20-poly1305', 'aes-256-gcm', 'aes-256-ccm', 'aes-256-ocb'] as $cipher) {
    $sealed = openssl_encrypt('text', $cipher, 'key', 0, 'twelve bytes', $tag);
    echo json_encode(array_map(fn($tag) => openssl_decrypt($sealed, $cipher, 'key', 0, 'twelve bytes', $tag), [$tag, null, ''])), "\n";
}
