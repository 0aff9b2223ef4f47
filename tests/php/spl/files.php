<?php
$root = tempnam(sys_get_temp_dir(), 'php');
unlink($root);
mkdir("$root/inner", recursive: true);
file_put_contents("$root/table.csv", "a,b\r\n\r\n\"c\nd\",e\r\n");
touch("$root/inner/empty.tar.gz");

$walk = new RecursiveIteratorIterator(
    new RecursiveDirectoryIterator($root, FilesystemIterator::SKIP_DOTS),
    RecursiveIteratorIterator::CHILD_FIRST,
);
foreach ($walk as $file) {
    $found[$walk->getSubPathname()] = [$file->getType(), $file->getExtension(), $file->getBasename('.csv')];
}
ksort($found);
echo json_encode($found), "\n", count(new GlobIterator("$root/*/*.gz")), "\n";

$table = new SplFileInfo("$root/table.csv")->openFile();
echo json_encode(iterator_to_array($table)), "\n";
$table->setCsvControl(escape: '');
$table->setFlags(SplFileObject::READ_CSV | SplFileObject::READ_AHEAD | SplFileObject::SKIP_EMPTY | SplFileObject::DROP_NEW_LINE);
echo json_encode(iterator_to_array($table)), "\n";

foreach ($walk as $path => $file) {
    $file->isDir() ? rmdir($path) : unlink($path);
}
rmdir($root);
try {
    new SplFileInfo($root)->getSize();
} catch (RuntimeException $error) {
    echo str_replace($root, 'ROOT', $error->getMessage()), "\n";
}
