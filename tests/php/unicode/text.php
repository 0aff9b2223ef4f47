<?php
function show(...$values) { echo json_encode($values), "\n"; }

$text = "Cafe\u{301} 🇳🇱\r\nﬁn É\u{ad}ß";
foreach ([Normalizer::NFC, Normalizer::NFD, Normalizer::NFKC, Normalizer::NFKD, Normalizer::NFKC_CF] as $form) {
    show(normalizer_normalize($text, $form), Normalizer::isNormalized($text, $form), normalizer_normalize("\xff", $form));
}
show(grapheme_strlen($text), grapheme_strlen("\xff"), grapheme_str_split($text, 5));
foreach ([[3, 3], [-3, null], [2, -7], [-99, 1], [99, null], [5, -99]] as [$offset, $length]) {
    show(grapheme_substr($text, $offset, $length));
}
$words = "éa e\u{301}A ea Éa";
foreach (['grapheme_strpos', 'grapheme_stripos', 'grapheme_strrpos', 'grapheme_strripos'] as $find) {
    show($find($words, 'é'), $find($words, 'e'), $find($words, 'éa', 1), $find($words, 'é', -4), $find($words, 'x'));
}
show(grapheme_strstr($words, 'ea'), grapheme_stristr($words, 'EA', true));
foreach ([[4, GRAPHEME_EXTR_COUNT, 0], [5, GRAPHEME_EXTR_MAXBYTES, 0], [3, GRAPHEME_EXTR_MAXCHARS, 5], [1, 0, 99]] as [$size, $unit, $offset]) {
    show(grapheme_extract($text, $size, $unit, $offset, $next), $next);
}
foreach ([fn () => grapheme_strpos('é', 'a', 2), fn () => normalizer_normalize('a', 1), fn () => grapheme_str_split('a', 0)] as $wrong) {
    try {
        $wrong();
    } catch (ValueError $error) {
        echo $error->getMessage(), "\n";
    }
}
