<?php
// Writes what MediaWiki's own scripts then import: import.xml, and the files in import/.
require __DIR__ . '/content.php';

function page(string $title, string $text, int $revisions = 1): string {
    due('/index.php/' . strtr($title, ' ', '_'));
    $xml = '<title>' . htmlspecialchars($title) . '</title>';
    foreach (range(1, $revisions) as $revision) {
        $text .= "\n\n" . sentences();
        // The installer's main page is of today, and the newest revision is the one that shows.
        $time = gmdate('Y-m-d\TH:i:s\Z', $title == 'Main Page' ? time() + 1 : 1500000000 + $revision * 10 ** 7);
        $xml .= "<revision><timestamp>$time</timestamp><contributor><username>Admin</username></contributor>"
            . '<text>' . htmlspecialchars($text) . '</text></revision>';
    }
    return "<page>$xml</page>\n";
}

mkdir('import');
write_pdf('import/Almanac.pdf');
$hash = md5('Almanac.pdf');
due("/images/$hash[0]/$hash[0]$hash[1]/Almanac.pdf");
foreach (range(0, 19) as $number) {
    write_picture("import/Plant-$number.png");
    due("/index.php/File:Plant-$number.png");
}

$titles = array_map('title', range(0, 369));
$pages = $contents = '';
foreach (range(0, 19) as $number) {
    $pages .= page("Category:Bed $number", '');
    $contents .= "* [[:Category:Bed $number]]\n";
}
foreach ($titles as $number => $title) {
    $text = sentences() . ' [[' . $titles[mt_rand(0, 369)] . ']] [[Category:Bed ' . $number % 20 . ']]';
    if ($number % 9 == 4) {
        $text .= "\n[[File:Plant-" . $number % 20 . '.png|thumb|' . words(3) . ']] [[Media:Almanac.pdf]] [[' . words(2) . ']]';
        $pages .= page("Talk:$title", '');
    }
    $pages .= page($title, "$text\n== " . words(2) . ' ==', revisions: mt_rand(1, 3));
}
$pages .= page('Main Page', $contents);
$schema = 'http://www.mediawiki.org/xml/export-0.11/';
file_put_contents('import.xml', "<mediawiki xmlns=\"$schema\" version=\"0.11\">\n$pages</mediawiki>\n");
