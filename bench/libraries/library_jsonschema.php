<?php // Validates API payloads, good and bad, against a JSON Schema. Debian: php-json-schema
error_reporting(E_ALL & ~E_DEPRECATED);
require 'JsonSchema/autoload.php';
require __DIR__ . '/support/random.php';

use JsonSchema\Constraints\Constraint;
use JsonSchema\Validator;

$schema = json_decode(<<<'JSON'
    {
        "type": "object",
        "required": ["id", "email", "lines", "billing"],
        "additionalProperties": false,
        "properties": {
            "id": {"type": "integer", "minimum": 1},
            "email": {"type": "string", "format": "email"},
            "placed": {"type": "string", "format": "date-time"},
            "status": {"enum": ["open", "paid", "sent"], "default": "open"},
            "tags": {"type": "array", "items": {"type": "string", "maxLength": 6}, "uniqueItems": true},
            "billing": {"$ref": "#/definitions/address"},
            "shipping": {"oneOf": [{"type": "null"}, {"$ref": "#/definitions/address"}]},
            "lines": {"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/line"}}
        },
        "definitions": {
            "address": {
                "type": "object",
                "required": ["street", "postcode"],
                "properties": {"street": {"type": "string", "minLength": 9}, "postcode": {"pattern": "^[0-9]{5}$"}}
            },
            "line": {
                "type": "object",
                "properties": {
                    "sku": {"type": "string", "pattern": "^[A-Z]+-\\d+$"},
                    "quantity": {"type": "integer", "minimum": 1, "maximum": 40},
                    "price": {"type": "number", "multipleOf": 0.25}
                }
            }
        }
    }
    JSON);

$payloads = (int) ($argv[1] ?? 3000);
$address = fn() => ['street' => words(2), 'postcode' => (string) mt_rand(8000, 99999)];
[$valid, $errors, $digest] = [0, 0, ''];
for ($i = 0; $i < $payloads; $i++) {
    $payload = json_decode(json_encode([
        'id' => mt_rand(0, 20) ? $i : "$i",
        'email' => pick(WORDS) . '@example.com',
        'placed' => gmdate(mt_rand(0, 20) ? 'Y-m-d\TH:i:s\Z' : 'd/m/Y', mt_rand(1_500_000_000, 1_700_000_000)),
        'tags' => several(0, 3, fn() => pick(WORDS)),
        'billing' => $address(),
        'shipping' => mt_rand(0, 1) ? $address() : null,
        'lines' => several(1, 6, fn() => ['sku' => 'ART-' . mt_rand(1, 999), 'quantity' => mt_rand(0, 41), 'price' => mt_rand(1, 900) / 4]),
    ]));
    $validator = new Validator();
    $validator->validate($payload, $schema, Constraint::CHECK_MODE_APPLY_DEFAULTS);
    $valid += (int) $validator->isValid();
    $errors += count($validator->getErrors());
    $digest = md5($digest . json_encode([$payload, $validator->getErrors()]));
}
echo "payloads: $payloads\nvalid: $valid\nerrors: $errors\ndigest: $digest\n";
