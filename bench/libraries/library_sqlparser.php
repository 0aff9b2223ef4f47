<?php // Parses, rebuilds and formats SQL with phpMyAdmin's parser. Debian: php-phpmyadmin-sql-parser
error_reporting(E_ALL & ~E_DEPRECATED);
require 'PhpMyAdmin/SqlParser/autoload.php';
require __DIR__ . '/support/random.php';

use PhpMyAdmin\SqlParser\Parser;
use PhpMyAdmin\SqlParser\Utils\Formatter;
use PhpMyAdmin\SqlParser\Utils\Query;

const TABLES = ['orders', 'customers', 'products', 'invoices', '`order items`'];
const COLUMNS = ['id', 'title', 'price', 'created_at', 'customer_id', '`status`', 'quantity'];

function literal(): string
{
    return pick([mt_rand(0, 9999), mt_rand(0, 999) . '.50', "'" . words(2) . "'", 'NULL', 'NOW()']);
}

function condition(int $depth): string
{
    return match (mt_rand(0, $depth > 0 ? 5 : 2)) {
        0, 1 => pick(COLUMNS) . pick([' = ', ' < ', ' >= ', ' <> ']) . literal(),
        2 => pick(COLUMNS) . ' IN (' . implode(', ', several(2, 5, literal(...))) . ')',
        3, 4 => '(' . condition($depth - 1) . pick([' AND ', ' OR ']) . condition($depth - 1) . ')',
        5 => 'EXISTS (SELECT 1 FROM ' . pick(TABLES) . ' WHERE ' . condition($depth - 1) . ')',
    };
}

function statement(): string
{
    [$table, $columns] = [pick(TABLES), array_unique(several(2, 5, fn() => pick(COLUMNS)))];
    $each = fn(callable $show) => implode(', ', array_map($show, $columns));
    return match (mt_rand(0, 6)) {
        0, 1, 2 => "SELECT {$each(fn($name) => "a.$name")}, COUNT(*) AS total FROM $table AS a /* report */ LEFT JOIN "
            . pick(TABLES) . ' b ON a.id = b.customer_id WHERE ' . condition(2)
            . ' GROUP BY a.id ORDER BY total DESC LIMIT ' . mt_rand(0, 90) . ', 25',
        3 => "INSERT INTO $table ({$each(strval(...))}) VALUES " . implode(', ', several(1, 4, fn() => "({$each(literal(...))})")),
        4 => "UPDATE $table SET {$each(fn($name) => "$name = " . literal())} WHERE " . condition(2),
        5 => "CREATE TABLE $table ({$each(fn($name) => "$name " . pick(['INT(11) NOT NULL', "VARCHAR(80) DEFAULT ''", 'DECIMAL(8,2)']))}"
            . ', PRIMARY KEY (id)) ENGINE=InnoDB',
        6 => "DELETE FROM $table " . pick(['WHERE', 'WHERE', 'WHRE']) . ' ' . condition(1),
    };
}

$scripts = (int) ($argv[1] ?? 250);
[$statements, $tokens, $errors, $digest] = [0, 0, 0, ''];
for ($i = 0; $i < $scripts; $i++) {
    $parser = new Parser(implode(";\n", several(1, 5, statement(...))));
    $tokens += $parser->list->count;
    $errors += count($parser->errors);
    foreach ($parser->statements as $statement) {
        $statements++;
        $facts = json_encode([Query::getFlags($statement), Query::getTables($statement)]);
        $digest = md5($digest . $facts . Formatter::format($statement->build(), ['type' => 'html']));
    }
}
echo "statements: $statements\ntokens: $tokens\nerrors: $errors\ndigest: $digest\n";
