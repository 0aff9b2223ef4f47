<?php
set_error_handler(fn($level, $message) => print("warning: $message\n"));
$file = 'file://' . __DIR__ . '/localhost.pem';
[$private, $public] = [openssl_pkey_get_private($file), openssl_pkey_get_public($file)];
openssl_sign('message', $signature, $private, OPENSSL_ALGO_SHA256);
echo md5($signature), "\n";
var_dump(openssl_verify('message', $signature, $public, 'sha256'), openssl_verify('massage', $signature, $file, 'sha256'));
var_dump(openssl_verify('message', $signature, 'no key'), openssl_sign('message', $signature, $public));

openssl_public_encrypt('secret', $sealed, $public, OPENSSL_PKCS1_OAEP_PADDING);
var_dump(openssl_private_decrypt($sealed, $opened, $private, OPENSSL_PKCS1_OAEP_PADDING), $opened);
openssl_private_encrypt('signed', $sealed, $private);
var_dump(openssl_public_decrypt($sealed, $opened, $public), $opened);
echo md5(serialize(openssl_pkey_get_details($private))), ' ', md5(serialize(openssl_pkey_get_details($public))), "\n";

openssl_pkey_export($private, $pem, 'open sesame');
echo strtok($pem, "\n"), "\n";
var_dump(openssl_pkey_get_private($pem), openssl_pkey_get_private($pem, 'wrong'), openssl_pkey_get_public($pem));
var_dump(openssl_x509_check_private_key($file, [$pem, 'open sesame']));

$curve = ['private_key_type' => OPENSSL_KEYTYPE_EC, 'curve_name' => 'prime256v1'];
[$ours, $theirs] = [openssl_pkey_new($curve), openssl_pkey_new($curve)];
$shown = fn($key) => openssl_pkey_get_details($key)['key'];
var_dump(openssl_pkey_derive($shown($theirs), $ours) === openssl_pkey_derive($shown($ours), $theirs));
echo json_encode(array_slice(openssl_pkey_get_details($ours)['ec'], 0, 2)), "\n";
$edwards = openssl_pkey_new(['private_key_type' => OPENSSL_KEYTYPE_ED25519]);
var_dump(openssl_sign('message', $signature, $edwards, 0), openssl_verify('message', $signature, $shown($edwards), 0));
var_dump(openssl_pkey_new(['private_key_bits' => 64]));

$certificate = openssl_x509_read($file);
print_r(array_diff_key(openssl_x509_parse($certificate), ['purposes' => 0]));
var_dump(openssl_x509_parse('junk'), openssl_x509_read('junk'), openssl_x509_fingerprint($certificate, 'sha256'));
var_dump(openssl_x509_verify($certificate, $public), openssl_x509_export($certificate, $pem), md5($pem));
try {
    new OpenSSLCertificate();
} catch (Error $error) {
    echo $error->getMessage(), "\n";
}
