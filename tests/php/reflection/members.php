<?php

function attempt(callable $work): void
{
    try {
        var_dump($work());
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

#[Attribute(Attribute::TARGET_METHOD)]
class Route
{
    public function __construct(public string $path, public int $priority = 0) {}
}

abstract class Controller implements Countable
{
    /** The size of a page. */
    final protected const int PAGE = 10 * 2;

    /***** Only a rule. *****/
    public private(set) ?string $title = null {
        get => $this->title ?? 'untitled';
    }

    #[Route('/list', priority: self::PAGE)]
    abstract public static function list(int|string &$id, (Countable&Traversable)|null $rows = null, ...$rest): static;
}

$class = new ReflectionClass(Controller::class);
$method = $class->getMethod('list');
echo implode(' ', Reflection::getModifierNames($method->getModifiers())), ': ', $method->getReturnType(), "\n";
echo implode("\n", $method->getParameters()), "\n";
print_r($method->getAttributes()[0]->newInstance());
echo $class->getReflectionConstant('PAGE'), $class->getProperty('title');
var_dump($class->getProperty('title')->getDocComment(), array_column($class->getMethods(), 'class'));
attempt(fn () => $method->invoke(null));
attempt(fn () => $class->newInstance());
