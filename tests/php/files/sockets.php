<?php
$server = stream_socket_server('tcp://127.0.0.1:0');
$address = stream_socket_get_name($server, false);
$client = stream_socket_client("tcp://$address");
$peer = stream_socket_accept($server, 10, $name);
var_dump($name === stream_socket_get_name($client, false));

fwrite($client, "one\ntwo");
[$read, $none] = [[$peer], null];
var_dump(stream_select($read, $none, $none, 10), fgets($peer), fread($peer, 100));
stream_set_timeout($peer, 0, 1000);
var_dump(fread($peer, 1), stream_get_meta_data($peer)['timed_out']);
stream_set_blocking($peer, false);
var_dump(fread($peer, 1), feof($peer));
stream_set_blocking($peer, true);
stream_set_timeout($peer, 10);
stream_socket_shutdown($client, STREAM_SHUT_WR);
var_dump(stream_get_contents($peer), feof($peer));

$receiver = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
$sender = stream_socket_client('udp://' . stream_socket_get_name($receiver, false));
fwrite($sender, 'ping');
echo stream_socket_recvfrom($receiver, 100, STREAM_PEEK), stream_socket_recvfrom($receiver, 100, 0, $from), "\n";
stream_socket_sendto($receiver, 'pong', 0, $from);
echo fread($sender, 100), "\n";

$path = tempnam(sys_get_temp_dir(), 'php');
unlink($path);
var_dump(@stream_socket_client("unix://$path", $code, $message), $code, $message);
$server = stream_socket_server("unix://$path");
fwrite($client = fsockopen("unix://$path"), "local\n");
echo fgets(stream_socket_accept($server));
unlink($path);

echo json_encode([ip2long('10.0.0.1'), ip2long('10.1'), long2ip(-1), inet_ntop(inet_pton('0:0::1')), inet_pton('x')]), "\n";
