<?php
// Both ends are in this script, so neither blocks, and they shake hands in turn.
const PEM = __DIR__ . '/localhost.pem';

function connect(array $options): ?array
{
    $listener = stream_socket_server('tcp://127.0.0.1:0', context: stream_context_create(['ssl' => ['local_cert' => PEM]]));
    $client = stream_socket_client('tcp://' . stream_socket_get_name($listener, false), context: stream_context_create(['ssl' => $options]));
    $server = stream_socket_accept($listener);
    stream_set_blocking($client, false);
    stream_set_blocking($server, false);
    for ($ours = $theirs = 0; $ours === 0 || $ours === true && $theirs === 0;) {
        $ours = $ours ?: @stream_socket_enable_crypto($client, true, STREAM_CRYPTO_METHOD_TLS_CLIENT);
        $theirs = $theirs === 0 ? @stream_socket_enable_crypto($server, true, STREAM_CRYPTO_METHOD_TLS_SERVER) : $theirs;
    }
    return $ours && $theirs ? [$client, $server] : null;
}

$trusting = ['cafile' => PEM, 'peer_name' => 'localhost'];
$cases = [
    'trusted' => $trusting,
    'wildcard' => ['peer_name' => 'www.example.test'] + $trusting,
    'wrong name' => ['peer_name' => 'example.org'] + $trusting,
    'address for a name' => ['cafile' => PEM],
    'unknown issuer' => ['peer_name' => 'localhost'],
    'self-signed' => ['peer_name' => 'localhost', 'allow_self_signed' => true],
    'name alone' => ['peer_name' => 'localhost', 'verify_peer' => false],
    'wrong name alone' => ['peer_name' => 'example.org', 'verify_peer' => false],
    'unchecked' => ['verify_peer' => false, 'verify_peer_name' => false],
    'pinned' => ['peer_fingerprint' => ['sha256' => openssl_x509_fingerprint('file://' . PEM, 'sha256')]] + $trusting,
    'wrong pin' => ['peer_fingerprint' => sha1('other')] + $trusting,
];
foreach ($cases as $name => $options) {
    echo "$name: ", connect($options) ? 'connects' : 'refuses', "\n";
}

[$client, $server] = connect(['capture_peer_cert' => true] + $trusting);
echo openssl_x509_parse(stream_context_get_options($client)['ssl']['peer_certificate'])['name'], "\n";
stream_set_blocking($client, true);
stream_set_blocking($server, true);
fwrite($client, "ping\n");
echo fgets($server);
fwrite($server, str_repeat('x', 12_000));
for ($received = ''; strlen($received) < 12_000; $received .= fread($client, 8192)) {
    [$readable, $none] = [[$client], null];
    stream_select($readable, $none, $none, 5) or exit("the rest of a record is not announced\n");
}
fclose($server);
var_dump(strlen($received), stream_get_contents($client), feof($client), in_array('tls', stream_get_transports()));
