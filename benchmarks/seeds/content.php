<?php
// Text and files for both applications, the same on every run.
mt_srand(14);

function words(int $count): string {
    $words = [];
    while (count($words) < $count) {
        $word = '';
        for ($left = mt_rand(2, 4); $left; $left--) $word .= 'bdfghklmnprstv'[mt_rand(0, 13)] . 'aeiou'[mt_rand(0, 4)];
        $words[] = $word;
    }
    return implode(' ', $words);
}

function sentences(): string {
    return ucfirst(words(18)) . '. ' . ucfirst(words(14)) . '.';
}

function title(int $number): string {
    return ['Orchard', 'Jardin d’été', 'Сад', '庭の花', 'Seeds & soil'][$number % 5] . ' ' . words(1) . " $number";
}

function write_picture(string $path): void {
    $canvas = imagecreate(1280, 853);
    imagecolorallocate($canvas, mt_rand(0, 255), mt_rand(0, 255), mt_rand(0, 255));
    imagepng($canvas, $path);
}

function write_pdf(string $path): void {
    file_put_contents($path, "%PDF-1.5\n% " . sentences() . "\n%%EOF\n");
}

// Records a URL that a crawler must get.
function due(string $url): void {
    file_put_contents('pages.txt', preg_replace('~^http://[^/]+~', '', $url) . "\n", FILE_APPEND);
}
