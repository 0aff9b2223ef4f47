<?php
// Runs before PHP reads its script from standard input. For each byte that comes in on the socket that stands for
// standard error, a child goes on to that script, and its wait status goes back.
$socket = fopen('php://fd/2', 'r+');
while (true) {
    if (fgetc($socket) === false) {
        exit;
    }
    if (pcntl_fork() === 0) {
        break;
    }
    pcntl_wait($status);
    fwrite($socket, pack('l', $status));
}
unset($socket, $status);
