<?php
const DB_HOST = 'localhost:' . __DIR__ . '/../mariadb.sock';
const DB_NAME = 'blog';
const DB_USER = 'root';
const DB_PASSWORD = '';
const DB_CHARSET = 'utf8mb4';
const WP_DEFAULT_THEME = 'twentytwentyone';
// Background jobs would run during the first crawl only.
const DISABLE_WP_CRON = true;
const WP_HTTP_BLOCK_EXTERNAL = true;
$table_prefix = 'wp_';
require ABSPATH . 'wp-settings.php';
