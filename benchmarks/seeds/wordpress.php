<?php
// Usage: php wordpress.php ORIGIN install|fill. WordPress must be loaded anew between the two.
require __DIR__ . '/content.php';
define('WP_SITEURL', $argv[1]);
define('WP_INSTALLING', $argv[2] == 'install');
$_SERVER['HTTP_HOST'] = parse_url(WP_SITEURL, PHP_URL_HOST);
function wp_mail() {}
require 'root/wp-load.php';
require 'root/wp-admin/includes/upgrade.php';

if (WP_INSTALLING) {
    wp_install('Garden blog', 'admin', 'admin@example.invalid', is_public: true);
    $wp_rewrite->set_permalink_structure('/%year%/%monthnum%/%day%/%postname%/');
    update_option('show_avatars', false);  // they are on another host
    exit;
}

$wp_rewrite->flush_rules(false);
$wpdb->query('START TRANSACTION');
wp_defer_term_counting(true);
$folder = wp_upload_dir();
write_pdf("{$folder['path']}/almanac.pdf");
due($pdf = "{$folder['url']}/almanac.pdf");
$pictures = array_map(function ($number) use ($folder) {
    write_picture($path = "{$folder['path']}/plant-$number.png");
    $id = wp_insert_attachment(['post_mime_type' => 'image/png', 'post_title' => "Plant $number"], $path);
    wp_generate_attachment_metadata($id, $path);
    return $id;
}, range(0, 29));
$categories = array_map(fn($number) => wp_create_category(title($number)), range(0, 9));
$tags = array_map(fn() => words(1), range(0, 39));

$public = ['post_status' => 'publish', 'post_author' => 1];
foreach (range(0, 499) as $number) {
    $html = wpautop(sentences() . "\n\n" . sentences() . '<h2>' . words(3) . '</h2>' . sentences());
    if ($number % 7 == 3) $html .= wp_get_attachment_image($pictures[$number % 30], 'large');
    if ($number == 250) $html .= "<p><a href=\"$pdf\">Almanac</a></p>";
    $is_split = $number % 50 == 25;
    $id = wp_insert_post($public + [
        'post_title' => title($number),
        'post_content' => $html . ($is_split ? '<!--nextpage-->' . wpautop(sentences()) : ''),
        'post_date' => gmdate('Y-m-d H:i:s', strtotime('2016-01-01 09:00 UTC') + $number * 5 * DAY_IN_SECONDS),
        'post_category' => [$categories[$number % 10]],
        'tags_input' => [$tags[mt_rand(0, 39)]],
    ]);
    if ($is_split) due(get_permalink($id) . '2/');
    for ($left = mt_rand(0, 4); $left; $left--)
        wp_insert_comment(['comment_post_ID' => $id, 'comment_author' => 'reader', 'comment_content' => sentences()]);
}
foreach (range(0, 69) as $number)
    wp_insert_post($public + ['post_type' => 'page', 'post_title' => words(2), 'post_content' => wpautop(sentences())]);
wp_defer_term_counting(false);

$sidebar = [];
foreach (['pages', 'categories', 'archives', 'recent-posts', 'meta'] as $kind) {
    update_option("widget_$kind", [1 => ['title' => ''], '_multiwidget' => 1]);
    $sidebar[] = "$kind-1";
}
wp_set_sidebars_widgets(['sidebar-1' => $sidebar]);
foreach ($wpdb->get_col("SELECT ID FROM $wpdb->posts WHERE post_status = 'publish' AND post_type IN ('post', 'page')") as $id)
    due(get_permalink($id));
$wpdb->query('COMMIT');
