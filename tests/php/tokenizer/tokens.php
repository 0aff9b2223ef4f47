<?php

function attempt(callable $work): void
{
    try {
        var_dump($work());
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

$source = <<<'PHP'
    text<?php namespace\a(0x1F, "$b[0] {$c->d}") ?-> list; // end
    echo <<<X
      $e
      X . (int) 1_0.5 ?>
    PHP;
foreach (PhpToken::tokenize($source) as $token) {
    if (!$token->is(T_WHITESPACE)) {
        echo $token->line, ' ', $token->getTokenName(), ' ', json_encode($token->text), "\n";
    }
}
attempt(fn () => token_name(token_get_all('<?php A::class;', TOKEN_PARSE)[3][0]));
attempt(fn () => token_get_all('<?php }', TOKEN_PARSE));
