import { wordSet } from '../../sql/dialect.ts';

/** Both servers' functions. The last line is syntax and types that take a bracket. */
export const functions = wordSet(`
  any_value avg bit_and bit_or bit_xor count group_concat grouping max median min percentile_cont percentile_disc std
  stddev stddev_pop stddev_samp sum var_pop var_samp variance
  cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
  coalesce convert decode_oracle greatest if ifnull isnull least nullif nvl nvl2
  abs acos asin atan atan2 bit_count ceil ceiling conv cos cot crc32 crc32c degrees exp floor ln log log10 log2 pi pow
  power radians rand round sign sin sqrt tan truncate
  add_months adddate addtime convert_tz curdate current_date current_time current_timestamp curtime date date_add
  date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear extract from_days from_unixtime get_format
  hour last_day localtime localtimestamp makedate maketime microsecond minute month monthname now period_add
  period_diff quarter sec_to_time second str_to_date subdate subtime sysdate time_format time_to_sec timediff
  timestampadd timestampdiff to_char to_days to_seconds unix_timestamp utc_date utc_time utc_timestamp week weekday
  weekofyear year yearweek
  ascii bin bit_length char_length character_length chr concat concat_ws elt export_set field find_in_set format
  from_base64 hex insert instr lcase left length lengthb locate lower lpad ltrim make_set mid natural_sort_key oct
  octet_length ord position quote regexp_instr regexp_like regexp_replace regexp_substr repeat replace reverse right
  rpad rtrim sformat soundex space strcmp substr substring substring_index to_base64 trim ucase unhex upper
  bin_to_uuid extractvalue inet6_aton inet6_ntoa inet_aton inet_ntoa is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6
  is_uuid md5 sha sha1 sha2 uncompress uncompressed_length uuid uuid_to_bin weight_string
  json_array json_array_append json_array_insert json_arrayagg json_compact json_contains json_contains_path json_depth
  json_detailed json_equals json_exists json_extract json_insert json_keys json_length json_loose json_merge
  json_merge_patch json_merge_preserve json_normalize json_object json_objectagg json_overlaps json_pretty json_query
  json_quote json_remove json_replace json_search json_set json_table json_type json_unquote json_valid json_value
  linestring mbrcontains mbrintersects mbrwithin point polygon st_area st_asgeojson st_astext st_aswkt st_buffer
  st_centroid st_contains st_crosses st_disjoint st_distance st_distance_sphere st_envelope st_equals st_geometrytype
  st_geomfromgeojson st_geomfromtext st_intersection st_intersects st_latitude st_length st_longitude st_overlaps
  st_pointfromtext st_srid st_touches st_union st_within st_x st_y
  against bigint columns distinctrow mediumint of smallint straight_join tinyint
`);

/** Reserved by MySQL, by MariaDB or by both. */
export const reservedWords = wordSet(`
  accessible add all alter analyze and as asc asensitive before between bigint binary blob both by call cascade case
  change char character check collate column condition constraint continue convert create cross cube cume_dist
  current_date current_role current_time current_timestamp current_user cursor database databases day_hour
  day_microsecond day_minute day_second dec decimal declare default delayed delete delete_domain_id dense_rank desc
  describe deterministic distinct distinctrow div do_domain_ids double drop dual each else elseif empty enclosed escaped
  except exists exit explain external false fetch first_value float float4 float8 for force foreign from fulltext
  function generated get grant group grouping groups having high_priority hour_microsecond hour_minute hour_second if
  ignore ignore_domain_ids in index infile inner inout insensitive insert int int1 int2 int3 int4 int8 integer intersect
  interval into io_after_gtids io_before_gtids is iterate join json_table key keys kill lag last_value lateral lead
  leading leave left library like limit linear lines load localtime localtimestamp lock long longblob longtext loop
  low_priority manual master_bind master_ssl_verify_server_cert match maxvalue mediumblob mediumint mediumtext middleint
  minute_microsecond minute_second mod modifies natural no_write_to_binlog not nth_value ntile null numeric of offset on
  optimize optimizer_costs option optionally or order out outer outfile over page_checksum parallel parse_vcol_expr
  partition percent_rank portion precision primary procedure purge qualify range rank read read_write reads real
  recursive ref_system_id references regexp release rename repeat replace require resignal restrict return returning
  revoke right rlike row row_number rows schema schemas second_microsecond select sensitive separator set show signal
  smallint spatial specific sql sql_big_result sql_calc_found_rows sql_small_result sqlexception sqlstate sqlwarning ssl
  starting stats_auto_recalc stats_persistent stats_sample_pages stored straight_join system table tablesample
  terminated then tinyblob tinyint tinytext to trailing trigger true undo union unique unlock unsigned update usage use
  using utc_date utc_time utc_timestamp values varbinary varchar varcharacter varying vector virtual when where while
  window with write xor year_month zerofill
`);
