
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA askrows;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE askrows.audit (
    at bigint NOT NULL,
    id text NOT NULL,
    who text NOT NULL,
    action text NOT NULL,
    channel_id text,
    database_name text,
    question_id text,
    detail text NOT NULL
);

CREATE TABLE askrows.bindings (
    channel_id text NOT NULL,
    database_name text NOT NULL,
    only_tables text,
    allow_guests integer NOT NULL,
    allow_external integer NOT NULL,
    direct_only integer DEFAULT 0 NOT NULL,
    daily_tokens bigint
);

CREATE TABLE askrows.cache (
    database_name text NOT NULL,
    kind text NOT NULL,
    cache_key text NOT NULL,
    value text NOT NULL,
    saved_at bigint NOT NULL
);

CREATE TABLE askrows.database_options (
    database_name text NOT NULL,
    name text NOT NULL,
    value text NOT NULL
);

CREATE TABLE askrows.errands (
    id text NOT NULL,
    stamp text NOT NULL,
    lane text NOT NULL,
    content text NOT NULL,
    priority integer NOT NULL,
    due_at bigint NOT NULL,
    retries integer NOT NULL
);

CREATE TABLE askrows.example_sets (
    database_name text NOT NULL,
    revision text NOT NULL
);

CREATE TABLE askrows.example_uses (
    example_id text NOT NULL,
    question_id text NOT NULL
);

CREATE TABLE askrows.examples (
    id text NOT NULL,
    database_name text NOT NULL,
    "position" integer NOT NULL,
    question text NOT NULL,
    question_key text NOT NULL,
    sql text NOT NULL,
    level text NOT NULL,
    imported integer NOT NULL,
    verified_by text,
    asked_on text,
    time_zone text,
    pair_key text DEFAULT ''::text NOT NULL,
    status text DEFAULT 'active'::text NOT NULL,
    problem text,
    conflict integer,
    checked text,
    news text
);

CREATE TABLE askrows.known_schemas (
    database_name text NOT NULL,
    tables text NOT NULL
);

CREATE TABLE askrows.kysely_migration (
    name character varying(255) NOT NULL,
    "timestamp" character varying(255) NOT NULL
);

CREATE TABLE askrows.kysely_migration_lock (
    id character varying(255) NOT NULL,
    is_locked integer DEFAULT 0 NOT NULL
);

CREATE TABLE askrows.note_sets (
    database_name text NOT NULL,
    revision text NOT NULL
);

CREATE TABLE askrows.notes (
    database_name text NOT NULL,
    id text NOT NULL,
    "position" integer NOT NULL,
    source text NOT NULL,
    content text NOT NULL
);

CREATE TABLE askrows.objections (
    pair_key text NOT NULL,
    user_id text NOT NULL,
    question_id text NOT NULL,
    channel_id text NOT NULL,
    comment text
);

CREATE TABLE askrows.origins (
    pair_key text NOT NULL,
    channel_id text NOT NULL,
    user_id text NOT NULL,
    is_public integer DEFAULT 0 NOT NULL
);

CREATE TABLE askrows.questions (
    id text NOT NULL,
    unique_key text NOT NULL,
    channel_id text NOT NULL,
    thread_ts text,
    user_id text NOT NULL,
    text text NOT NULL,
    response_url text,
    asked_at bigint NOT NULL,
    time_zone text,
    database_name text,
    only_tables text,
    placeholder_ts text,
    answer_sql text,
    state text NOT NULL,
    attempts integer NOT NULL,
    retries integer NOT NULL,
    lease_token text,
    due_at bigint,
    progress_at bigint,
    confirm_calls integer,
    awaited_at bigint,
    decided text,
    outcome text,
    standalone text,
    follows_id text,
    left_thread text,
    awaits text,
    uploaded_at bigint,
    schedule_id text,
    sql_key text,
    recall text,
    recalled_at bigint,
    binding_id text,
    ending text,
    result_at bigint
);

CREATE TABLE askrows.schedules (
    id text NOT NULL,
    user_id text NOT NULL,
    channel_id text NOT NULL,
    database_name text NOT NULL,
    only_tables text,
    question text NOT NULL,
    sql text NOT NULL,
    warnings text NOT NULL,
    asked_on text NOT NULL,
    recurrence text NOT NULL,
    posts_when text NOT NULL,
    last_digest text,
    next_at bigint,
    fault text,
    created_at bigint NOT NULL
);

CREATE TABLE askrows.spending (
    day text NOT NULL,
    channel_id text NOT NULL,
    model text NOT NULL,
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL
);

CREATE TABLE askrows.turns (
    name text NOT NULL,
    token text NOT NULL,
    due_at bigint NOT NULL
);

CREATE TABLE askrows.visibility_rules (
    database_name text NOT NULL,
    table_name text NOT NULL,
    scope text NOT NULL,
    column_name text NOT NULL,
    visible integer NOT NULL
);

CREATE TABLE askrows.votes (
    question_id text NOT NULL,
    user_id text NOT NULL,
    direction text NOT NULL,
    by_admin integer NOT NULL,
    example_id text,
    voted_at bigint NOT NULL,
    channel_id text
);

INSERT INTO askrows.audit VALUES (1798879656562, '7f5e39c3-db4f-4b91-b83d-51f724cae0df', 'U00000002', 'bind', 'C00000003', 'shop', NULL, '{"only":["sales_eu"],"allowGuests":false,"allowExternal":false,"directOnly":false,"dailyTokens":null}');
INSERT INTO askrows.audit VALUES (1798879656661, '9a1ce8ea-9686-4735-9a43-505cb55e2769', 'U00000002', 'bind', 'C00000004', 'shop', NULL, '{"only":null,"allowGuests":false,"allowExternal":false,"directOnly":false,"dailyTokens":null}');
INSERT INTO askrows.audit VALUES (1798879656757, '7c1253b0-59b5-4659-a91a-f4f09a0b3789', 'U00000002', 'hide', 'C00000004', 'shop', NULL, 'deal.margin');
INSERT INTO askrows.audit VALUES (1798879656801, 'd4b22505-cbdf-4c1d-a9f9-e2c82cac2a1c', 'U00000002', 'set', 'C00000004', 'shop', NULL, '{"timeZone":"Europe/Berlin"}');
INSERT INTO askrows.audit VALUES (1798879656849, 'a6db16c7-8028-40bf-a908-73db4cc8549d', 'U00000002', 'bind', 'C00000004', 'shop', NULL, '{"only":null,"allowGuests":false,"allowExternal":false,"directOnly":false,"dailyTokens":500000}');
INSERT INTO askrows.audit VALUES (1798879656930, 'c18344ed-2252-48c7-a0b0-9a11cd458c6f', 'U00000002', 'add-note', 'C00000004', 'shop', NULL, '{"id":"afcf3988af","kind":"definition","text":"a big deal means one worth over 60"}');
INSERT INTO askrows.audit VALUES (1798879656998, '1e3cda58-5527-425d-852b-c4dfc0d1403b', 'U00000002', 'add-note', 'C00000004', 'shop', NULL, '{"id":"40d0e3bf8e","kind":"description","table":"deal","column":"worth","text":"in thousands"}');
INSERT INTO askrows.audit VALUES (1798879661436, 'f40052d8-fffc-42f6-baa2-521b983f9f85', 'terminal:operator', 'import-examples', NULL, 'shop', NULL, '{"count":1,"added":1}');
INSERT INTO askrows.audit VALUES (1798879662508, 'e4252b69-d451-479c-b0e3-cf6b95e50c10', 'U00000001', 'query', 'C00000003', 'shop', 'c90981c9-2bf2-41f8-95ee-c170119b25dd', 'SELECT sum(amount) FROM sales_eu');
INSERT INTO askrows.audit VALUES (1798879662867, '9658efc9-d980-4692-8e17-5f1bfa349e98', 'U00000002', 'vote', 'C00000003', 'shop', 'c90981c9-2bf2-41f8-95ee-c170119b25dd', 'up');
INSERT INTO askrows.audit VALUES (1798879663130, 'beed5c44-b23a-4d37-8962-cdb0001195fc', 'U00000001', 'query', 'C00000004', 'shop', 'ad0fac25-91dd-4f20-8ab1-6b3b7227f438', 'SELECT sum(worth) FROM deal WHERE owner = ''Dana''');
INSERT INTO askrows.audit VALUES (1798879663397, '34abb1dd-6a76-4ecb-981e-9f1a05b797b9', 'U00000002', 'vote', 'C00000004', 'shop', 'ad0fac25-91dd-4f20-8ab1-6b3b7227f438', 'up');
INSERT INTO askrows.audit VALUES (1798879663716, '2ca6fd1c-caf5-4236-b48c-744f7881207d', 'U00000001', 'query', 'C00000004', 'shop', 'dff31c47-afeb-4384-9a8e-b78fdf6340a4', 'SELECT count(*) FROM deal WHERE worth > 60');
INSERT INTO askrows.audit VALUES (1798879664146, 'e11081dc-618c-4f6a-aa82-f2687ba6fcfe', 'U00000001', 'vote', 'C00000004', 'shop', 'dff31c47-afeb-4384-9a8e-b78fdf6340a4', 'up');
INSERT INTO askrows.audit VALUES (1798879664690, '46c17091-0543-489a-9ac2-2042a652874e', 'U00000001', 'query', 'C00000004', 'shop', 'e98f2bba-9319-4326-92fa-07e3cb616508', 'SELECT max(worth) FROM deal');
INSERT INTO askrows.audit VALUES (1798879665073, 'd1a12eac-788a-4c7b-8ad9-bf01f84b4ef8', 'U00000001', 'vote', 'C00000004', 'shop', 'e98f2bba-9319-4326-92fa-07e3cb616508', 'down');
INSERT INTO askrows.audit VALUES (1798879665487, '168ab4d4-682d-479e-ac6b-5f0a0dc41bdf', 'U00000001', 'query', 'C00000003', 'shop', 'cca74060-34ce-44d1-9723-551da7fb78dc', 'SELECT max(amount) FROM sales_eu');
INSERT INTO askrows.audit VALUES (1798879665909, '0d594944-4c2c-4b3a-8874-aaad14b9e717', 'U00000001', 'add-schedule', 'C00000003', 'shop', NULL, '{"id":"V00000050","question":"largest sale","every":"day","time":"09:00","timeZone":"Europe/Berlin"}');
INSERT INTO askrows.audit VALUES (1798879666305, '1c2e600a-8514-490c-b627-32b265fba6da', 'U00000001', 'query', 'C00000004', 'shop', '12c83296-3b08-42c6-b965-6ca58d547b2a', 'SELECT sum(worth) FROM deal');
INSERT INTO askrows.audit VALUES (1798879671585, '465fd621-1ab5-4cc8-a43f-c38993157580', 'terminal:operator', 'query', NULL, 'shop', NULL, 'SELECT avg(worth) FROM deal');
INSERT INTO askrows.audit VALUES (1798879672135, '54250a90-ab3e-4eb7-b6de-98b0a526f11f', 'terminal:operator', 'recall', NULL, 'shop', '12c83296-3b08-42c6-b965-6ca58d547b2a', '{"comment":"That is the sum.","sql":"SELECT avg(worth) FROM deal"}');

INSERT INTO askrows.bindings VALUES ('C00000003', 'shop', '["sales_eu"]', 0, 0, 0, NULL);
INSERT INTO askrows.bindings VALUES ('C00000004', 'shop', NULL, 0, 0, 0, 500000);

INSERT INTO askrows.cache VALUES ('shop', 'profile 10', 'c4a3221a43927a86a35250f825214187bf3838b32fb8e592da11edff32b36a41', '{"found":[{"name":"amount","list":"complete","values":[{"type":"number","text":"40"},{"type":"number","text":"60"}]}],"dataVersion":"2605156:16384:1798879651612558920,","madeAt":1798879662421,"costMs":525.3997729999992}', 1798879662421);
INSERT INTO askrows.cache VALUES ('shop', 'texts', 'c4a3221a43927a86a35250f825214187bf3838b32fb8e592da11edff32b36a41', '{"found":[],"dataVersion":"2605156:16384:1798879651612558920,","madeAt":1798879662434,"costMs":1.144244000000981}', 1798879662434);
INSERT INTO askrows.cache VALUES ('shop', 'profile 10', 'd2168995a69ea783518c8addd50f9a8c78170bdcb31d63c0cd11cc1968dba97c', '{"found":[{"name":"amount","list":"complete","values":[{"type":"number","text":"800"}]}],"dataVersion":"2605156:16384:1798879651612558920,","madeAt":1798879663067,"costMs":8.165278000000399}', 1798879663079);
INSERT INTO askrows.cache VALUES ('shop', 'profile 10', 'd72b6f8b03877633fdc715c4ab5c73daf3ab52d1b7810107f07d9c7c8fe9fcd1', '{"found":[{"name":"owner","list":"complete","values":[{"type":"text","text":"Bo"},{"type":"text","text":"Dana"}]},{"name":"worth","list":"complete","values":[{"type":"number","text":"52"},{"type":"number","text":"71"}]}],"dataVersion":"2605156:16384:1798879651612558920,","madeAt":1798879663079,"costMs":12.033123999999589}', 1798879663079);
INSERT INTO askrows.cache VALUES ('shop', 'texts', 'd2168995a69ea783518c8addd50f9a8c78170bdcb31d63c0cd11cc1968dba97c', '{"found":[],"dataVersion":"2605156:16384:1798879651612558920,","madeAt":1798879663093,"costMs":0.29997200000070734}', 1798879663094);
INSERT INTO askrows.cache VALUES ('shop', 'texts', 'd72b6f8b03877633fdc715c4ab5c73daf3ab52d1b7810107f07d9c7c8fe9fcd1', '{"found":[["owner",["Bo","Dana"]]],"dataVersion":"2605156:16384:1798879651612558920,","madeAt":1798879663093,"costMs":0.36064600000099745}', 1798879663094);

INSERT INTO askrows.database_options VALUES ('shop', 'timeZone', 'Europe/Berlin');

INSERT INTO askrows.errands VALUES ('update:12c83296-3b08-42c6-b965-6ca58d547b2a', 'cdc81e1d-7a3e-4c18-a5fe-bccf52f6ec56', 'update', '{"kind":"correct","questionId":"12c83296-3b08-42c6-b965-6ca58d547b2a"}', 2, 1798879672129, 0);
INSERT INTO askrows.errands VALUES ('recalled:12c83296-3b08-42c6-b965-6ca58d547b2a', 'cdc81e1d-7a3e-4c18-a5fe-bccf52f6ec56', 'post', '{"kind":"recalled","questionId":"12c83296-3b08-42c6-b965-6ca58d547b2a","others":0}', 0, 1798879672129, 0);

INSERT INTO askrows.example_sets VALUES ('shop', '2203e219-062b-4d1b-a1e4-6ac7b01cd89d');

INSERT INTO askrows.example_uses VALUES ('6c41db569a82b77fcfbc7584ff8ce0f1', 'dff31c47-afeb-4384-9a8e-b78fdf6340a4');
INSERT INTO askrows.example_uses VALUES ('6c41db569a82b77fcfbc7584ff8ce0f1', 'e98f2bba-9319-4326-92fa-07e3cb616508');
INSERT INTO askrows.example_uses VALUES ('09b91e519c140f4dbf6f1b4563685782', 'e98f2bba-9319-4326-92fa-07e3cb616508');
INSERT INTO askrows.example_uses VALUES ('055b6b44dcf12016de5bb009d917fb9f', 'cca74060-34ce-44d1-9723-551da7fb78dc');
INSERT INTO askrows.example_uses VALUES ('6c41db569a82b77fcfbc7584ff8ce0f1', '12c83296-3b08-42c6-b965-6ca58d547b2a');
INSERT INTO askrows.example_uses VALUES ('09b91e519c140f4dbf6f1b4563685782', '12c83296-3b08-42c6-b965-6ca58d547b2a');

INSERT INTO askrows.examples VALUES ('6c41db569a82b77fcfbc7584ff8ce0f1', 'shop', 1, 'how many deals', '464ed83c4d30c71c7ae0fcb02e91fa7b', 'SELECT count(*) FROM deal', 'verified', 1, NULL, NULL, NULL, 'a08b94f1f44a3722b45bb67d3948658b', 'active', NULL, NULL, NULL, NULL);
INSERT INTO askrows.examples VALUES ('055b6b44dcf12016de5bb009d917fb9f', 'shop', 2, 'total sales', '51076a1197c140009c7e9dbb99ef972f', 'SELECT sum(amount) FROM sales_eu', 'verified', 0, 'U00000002', '2027-01-02', 'Europe/Berlin', '05e14de075d017cc7f7ba8748914a750', 'active', NULL, NULL, NULL, NULL);
INSERT INTO askrows.examples VALUES ('50aaef56de85fea42d0e9d583718ff71', 'shop', 3, 'my pipeline', '6b4fbffdf72d537d94c028c2cf08b76f', 'SELECT sum(worth) FROM deal WHERE owner = ''Dana''', 'verified', 0, 'U00000002', '2027-01-02', 'Europe/Berlin', '648c00c98537228fa5401846c36a1c9a', 'active', NULL, NULL, NULL, NULL);
INSERT INTO askrows.examples VALUES ('09b91e519c140f4dbf6f1b4563685782', 'shop', 4, 'how many big deals', '3942c7a7f670ad34b09af2a5f78d6443', 'SELECT count(*) FROM deal WHERE worth > 60', 'confirmed', 0, NULL, '2027-01-02', 'Europe/Berlin', '1b491432f24c896db93a8d54bc8b647e', 'active', NULL, NULL, NULL, NULL);
INSERT INTO askrows.examples VALUES ('39546f1ba05aa7ffc6b9bc2e3038049b', 'shop', 5, 'smallest deal', '7b66754e6a5be3b0871736a27f41a308', 'SELECT max(worth) FROM deal', 'confirmed', 0, NULL, '2027-01-02', 'Europe/Berlin', 'aee0362279a52a7025ac274ac8be725e', 'disputed', NULL, NULL, NULL, NULL);
INSERT INTO askrows.examples VALUES ('f02e2f3313cc046ebc18084e39adb5d0', 'shop', 6, 'mean deal', 'cb652aeaf0cecdadf6250175ca981702', 'SELECT sum(worth) FROM deal', 'confirmed', 0, NULL, '2027-01-02', 'Europe/Berlin', '4a910a457d9dbd485e823f9249a328aa', 'retired', NULL, NULL, NULL, NULL);
INSERT INTO askrows.examples VALUES ('2e53265d5952d7e904b4bb9df2232d53', 'shop', 7, 'mean deal', 'cb652aeaf0cecdadf6250175ca981702', 'SELECT avg(worth) FROM deal', 'verified', 0, 'operator', '2027-01-02', 'Europe/Berlin', '1010fb75479dc119216a1ac50c5aeb78', 'active', NULL, NULL, NULL, NULL);

INSERT INTO askrows.known_schemas VALUES ('shop', '[{"table":"sales_eu","columns":["amount"]},{"table":"sales_us","columns":["amount"]},{"table":"deal","columns":["owner","worth","margin"]}]');

INSERT INTO askrows.kysely_migration VALUES ('0001-first-tables', '2027-01-02T08:47:34.840Z');
INSERT INTO askrows.kysely_migration VALUES ('0002-conversations', '2027-01-02T08:47:34.901Z');
INSERT INTO askrows.kysely_migration VALUES ('0003-schedules', '2027-01-02T08:47:34.930Z');
INSERT INTO askrows.kysely_migration VALUES ('0004-review', '2027-01-02T08:47:35.074Z');
INSERT INTO askrows.kysely_migration VALUES ('0005-usage', '2027-01-02T08:47:35.141Z');

INSERT INTO askrows.kysely_migration_lock VALUES ('migration_lock', 0);

INSERT INTO askrows.note_sets VALUES ('shop', 'b7ced6b3-b1f9-4131-8af6-31e0aa8cc64d');

INSERT INTO askrows.notes VALUES ('shop', 'afcf3988af', 1, 'admin', '{"kind":"definition","text":"a big deal means one worth over 60"}');
INSERT INTO askrows.notes VALUES ('shop', '40d0e3bf8e', 2, 'admin', '{"kind":"description","table":"deal","column":"worth","text":"in thousands"}');

INSERT INTO askrows.objections VALUES ('aee0362279a52a7025ac274ac8be725e', 'U00000001', 'e98f2bba-9319-4326-92fa-07e3cb616508', 'C00000004', NULL);

INSERT INTO askrows.origins VALUES ('05e14de075d017cc7f7ba8748914a750', 'C00000003', 'U00000002', 1);
INSERT INTO askrows.origins VALUES ('648c00c98537228fa5401846c36a1c9a', 'C00000004', 'U00000002', 1);
INSERT INTO askrows.origins VALUES ('1b491432f24c896db93a8d54bc8b647e', 'C00000004', 'U00000001', 1);
INSERT INTO askrows.origins VALUES ('aee0362279a52a7025ac274ac8be725e', 'C00000004', 'U00000001', 1);
INSERT INTO askrows.origins VALUES ('4a910a457d9dbd485e823f9249a328aa', 'C00000004', 'U00000001', 0);
INSERT INTO askrows.origins VALUES ('1010fb75479dc119216a1ac50c5aeb78', 'C00000004', 'U00000001', 0);

INSERT INTO askrows.questions VALUES ('dff31c47-afeb-4384-9a8e-b78fdf6340a4', 'command:trigger00000031', 'C00000004', NULL, 'U00000001', 'how many big deals', NULL, 1798879663453, 'Europe/Berlin', 'shop', NULL, '1800000000.000033', 'SELECT count(*) FROM deal WHERE worth > 60', 'delivered', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, '{"status":"answered","sql":"SELECT count(*) FROM deal WHERE worth > 60","result":{"columns":["count(*)"],"rows":[[{"type":"number","text":"1"}]],"truncated":false},"queryMs":33,"judged":[],"warnings":[],"explanation":"Counts the rows of deal where worth is over 60.","usage":{"modelCalls":1,"promptTokens":316,"completionTokens":11},"used":{"examples":["6c41db569a82b77fcfbc7584ff8ce0f1"],"notes":[{"id":"afcf3988af","text":"a big deal means one worth over 60"},{"id":"40d0e3bf8e","text":"in thousands"}]}}', NULL, NULL, NULL, NULL, NULL, NULL, 'f4f70c61719d42e40512269460e73742', NULL, NULL, 'C00000004', 'answered', 1798879663793);
INSERT INTO askrows.questions VALUES ('c90981c9-2bf2-41f8-95ee-c170119b25dd', 'command:trigger00000019', 'C00000003', NULL, 'U00000001', 'total sales', NULL, 1798879661669, 'Europe/Berlin', 'shop', '["sales_eu"]', '1800000000.000021', 'SELECT sum(amount) FROM sales_eu', 'delivered', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, '{"status":"answered","sql":"SELECT sum(amount) FROM sales_eu","result":{"columns":["sum(amount)"],"rows":[[{"type":"number","text":"100"}]],"truncated":false},"queryMs":41,"judged":[],"warnings":[],"explanation":"Gives the total amount in sales_eu.","usage":{"modelCalls":1,"promptTokens":198,"completionTokens":8},"used":{"examples":[],"notes":[]}}', NULL, NULL, NULL, NULL, NULL, NULL, 'b02148b937506570c6596e8304d31b37', NULL, NULL, 'C00000003', 'answered', 1798879662640);
INSERT INTO askrows.questions VALUES ('07b8b2be-a558-4626-b349-d80160d6f3eb', 'command:trigger00000051', 'C00000004', NULL, 'U00000001', 'best deal', NULL, 1798879665929, 'Europe/Berlin', 'shop', NULL, '1800000000.000054', NULL, 'waiting', 0, 0, NULL, NULL, NULL, NULL, 1798879666077, NULL, '{"status":"clarify","message":"That can be read in more than one way. Ask again with the one you mean.","readings":["by worth","by owner"],"usage":{"modelCalls":1,"promptTokens":349,"completionTokens":7},"used":{"examples":["6c41db569a82b77fcfbc7584ff8ce0f1","09b91e519c140f4dbf6f1b4563685782"],"notes":[{"id":"afcf3988af","text":"a big deal means one worth over 60"},{"id":"40d0e3bf8e","text":"in thousands"}]}}', NULL, NULL, NULL, 'clarify', NULL, NULL, NULL, NULL, NULL, 'C00000004', 'clarify', NULL);
INSERT INTO askrows.questions VALUES ('ad0fac25-91dd-4f20-8ab1-6b3b7227f438', 'command:trigger00000025', 'C00000004', NULL, 'U00000001', 'my pipeline', NULL, 1798879662918, 'Europe/Berlin', 'shop', NULL, '1800000000.000027', 'SELECT sum(worth) FROM deal WHERE owner = ''Dana''', 'delivered', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, '{"status":"answered","sql":"SELECT sum(worth) FROM deal WHERE owner = ''Dana''","result":{"columns":["sum(worth)"],"rows":[[{"type":"number","text":"71"}]],"truncated":false},"queryMs":12,"judged":[],"warnings":[],"explanation":"Gives the total worth in deal where owner is \"Dana\".","usage":{"modelCalls":1,"promptTokens":285,"completionTokens":12},"used":{"examples":[],"notes":[{"id":"afcf3988af","text":"a big deal means one worth over 60"},{"id":"40d0e3bf8e","text":"in thousands"}]}}', NULL, NULL, NULL, NULL, NULL, NULL, '57a0ba4496892b7086ebf6ece82b2744', NULL, NULL, 'C00000004', 'answered', 1798879663177);
INSERT INTO askrows.questions VALUES ('cca74060-34ce-44d1-9723-551da7fb78dc', 'command:trigger00000044', 'C00000003', NULL, 'U00000001', 'largest sale', NULL, 1798879665165, 'Europe/Berlin', 'shop', '["sales_eu"]', '1800000000.000046', 'SELECT max(amount) FROM sales_eu', 'delivered', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, '{"status":"answered","sql":"SELECT max(amount) FROM sales_eu","result":{"columns":["max(amount)"],"rows":[[{"type":"number","text":"60"}]],"truncated":false},"queryMs":32,"judged":[],"warnings":[],"explanation":"Gives the highest amount in sales_eu.","usage":{"modelCalls":1,"promptTokens":232,"completionTokens":8},"used":{"examples":["055b6b44dcf12016de5bb009d917fb9f"],"notes":[]}}', NULL, NULL, NULL, NULL, NULL, NULL, '51ef585abff061327f1ee3c7eb2d0379', NULL, NULL, 'C00000003', 'answered', 1798879665540);
INSERT INTO askrows.questions VALUES ('e98f2bba-9319-4326-92fa-07e3cb616508', 'command:trigger00000037', 'C00000004', NULL, 'U00000001', 'smallest deal', NULL, 1798879664224, 'Europe/Berlin', 'shop', NULL, '1800000000.000039', 'SELECT max(worth) FROM deal', 'delivered', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, '{"status":"answered","sql":"SELECT max(worth) FROM deal","result":{"columns":["max(worth)"],"rows":[[{"type":"number","text":"71"}]],"truncated":false},"queryMs":50,"judged":[],"warnings":[],"explanation":"Gives the highest worth in deal.","usage":{"modelCalls":1,"promptTokens":350,"completionTokens":7},"used":{"examples":["6c41db569a82b77fcfbc7584ff8ce0f1","09b91e519c140f4dbf6f1b4563685782"],"notes":[{"id":"afcf3988af","text":"a big deal means one worth over 60"},{"id":"40d0e3bf8e","text":"in thousands"}]}}', NULL, NULL, NULL, NULL, NULL, NULL, 'e1382db1eb64a7f84b31001c50516e09', NULL, NULL, 'C00000004', 'answered', 1798879664781);
INSERT INTO askrows.questions VALUES ('12c83296-3b08-42c6-b965-6ca58d547b2a', 'command:trigger00000055', 'C00000004', NULL, 'U00000001', 'mean deal', NULL, 1798879666141, 'Europe/Berlin', 'shop', NULL, '1800000000.000057', 'SELECT avg(worth) FROM deal', 'delivered', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, '{"status":"answered","sql":"SELECT avg(worth) FROM deal","result":{"columns":["avg(worth)"],"rows":[[{"type":"number","text":"61.5"}]],"truncated":false},"queryMs":405,"judged":[],"warnings":[],"usage":{"modelCalls":1,"promptTokens":349,"completionTokens":7},"explanation":"Gives the average worth in deal.","used":{"examples":["6c41db569a82b77fcfbc7584ff8ce0f1","09b91e519c140f4dbf6f1b4563685782"],"notes":[{"id":"afcf3988af","text":"a big deal means one worth over 60"},{"id":"40d0e3bf8e","text":"in thousands"}]}}', NULL, NULL, NULL, NULL, NULL, NULL, '7e169ba0bbc1bc119c8e49b1f518deb7', '{"kind":"corrected","comment":"That is the sum.","by":null,"wrongSql":"SELECT sum(worth) FROM deal"}', 1798879672069, 'C00000004', 'answered', 1798879672069);
INSERT INTO askrows.questions VALUES ('d2d1399a-2ca4-4796-ae5a-6aa013a0c770', 'message:C00000004:1800000000.000058', 'C00000004', '1800000000.000058', 'U00000001', 'how many owners', NULL, 1798879676242, NULL, NULL, NULL, NULL, NULL, 'queued', 0, 0, NULL, 1798879676242, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO askrows.schedules VALUES ('V00000050', 'U00000001', 'C00000003', 'shop', '["sales_eu"]', 'largest sale', 'SELECT max(amount) FROM sales_eu', '[]', '2027-01-02', '{"every":"day","time":"09:00","timeZone":"Europe/Berlin"}', 'always', '94ab087f60890852e463f1d53273a40730be97bbefba2ffa4a467c1694277381', 1798963200000, NULL, 1798879665902);

INSERT INTO askrows.spending VALUES ('2027-01-02', 'C00000003', 'stand-in', 430, 16);
INSERT INTO askrows.spending VALUES ('2027-01-02', 'C00000004', 'stand-in', 1649, 44);

INSERT INTO askrows.turns VALUES ('upkeep', 'c4086f60-c048-48ca-84c9-88da1a015bb0', 1798879715741);
INSERT INTO askrows.turns VALUES ('origins', 'ff4c08c2-a07f-4470-a23c-6d7271e17bf6', 1798879715749);
INSERT INTO askrows.turns VALUES ('expiry', '9f649a40-7451-4730-8fd9-49b7580e186f', 1798883255758);
INSERT INTO askrows.turns VALUES ('query-3-shop', '7996dc60-f0b7-4cd2-854f-e1f3eadaaab8', 1798879664859);
INSERT INTO askrows.turns VALUES ('errands-post', '677eefee-dea5-4fc6-8912-c279de466405', 1798879666634);
INSERT INTO askrows.turns VALUES ('query-5-shop', 'f3e01b30-b29f-476f-ab03-86b6aaa09c4d', 1798879665645);
INSERT INTO askrows.turns VALUES ('query-2-shop', '3346d5e7-5122-4b8d-bd98-0df0e385b864', 1798879666433);
INSERT INTO askrows.turns VALUES ('query-1-shop', 'ff518b0a-d966-40ff-bdf7-6585a61dcf1b', 1798879672138);

INSERT INTO askrows.visibility_rules VALUES ('shop', 'deal', 'column', 'margin', 0);

INSERT INTO askrows.votes VALUES ('c90981c9-2bf2-41f8-95ee-c170119b25dd', 'U00000002', 'up', 1, '055b6b44dcf12016de5bb009d917fb9f', 1798879662732, 'C00000003');
INSERT INTO askrows.votes VALUES ('ad0fac25-91dd-4f20-8ab1-6b3b7227f438', 'U00000002', 'up', 1, '50aaef56de85fea42d0e9d583718ff71', 1798879663253, 'C00000004');
INSERT INTO askrows.votes VALUES ('dff31c47-afeb-4384-9a8e-b78fdf6340a4', 'U00000001', 'up', 0, '09b91e519c140f4dbf6f1b4563685782', 1798879663913, 'C00000004');
INSERT INTO askrows.votes VALUES ('e98f2bba-9319-4326-92fa-07e3cb616508', 'U00000001', 'down', 0, NULL, 1798879664887, 'C00000004');
INSERT INTO askrows.votes VALUES ('example:2e53265d5952d7e904b4bb9df2232d53', 'operator', 'up', 1, '2e53265d5952d7e904b4bb9df2232d53', 1798879672106, NULL);

ALTER TABLE ONLY askrows.audit
    ADD CONSTRAINT audit_key PRIMARY KEY (at, id);

ALTER TABLE ONLY askrows.bindings
    ADD CONSTRAINT bindings_pkey PRIMARY KEY (channel_id);

ALTER TABLE ONLY askrows.cache
    ADD CONSTRAINT cache_entry PRIMARY KEY (database_name, kind, cache_key);

ALTER TABLE ONLY askrows.database_options
    ADD CONSTRAINT database_options_key PRIMARY KEY (database_name, name);

ALTER TABLE ONLY askrows.errands
    ADD CONSTRAINT errands_pkey PRIMARY KEY (id);

ALTER TABLE ONLY askrows.example_sets
    ADD CONSTRAINT example_sets_pkey PRIMARY KEY (database_name);

ALTER TABLE ONLY askrows.example_uses
    ADD CONSTRAINT example_uses_key PRIMARY KEY (example_id, question_id);

ALTER TABLE ONLY askrows.examples
    ADD CONSTRAINT examples_pkey PRIMARY KEY (id);

ALTER TABLE ONLY askrows.known_schemas
    ADD CONSTRAINT known_schemas_pkey PRIMARY KEY (database_name);

ALTER TABLE ONLY askrows.kysely_migration_lock
    ADD CONSTRAINT kysely_migration_lock_pkey PRIMARY KEY (id);

ALTER TABLE ONLY askrows.kysely_migration
    ADD CONSTRAINT kysely_migration_pkey PRIMARY KEY (name);

ALTER TABLE ONLY askrows.note_sets
    ADD CONSTRAINT note_sets_pkey PRIMARY KEY (database_name);

ALTER TABLE ONLY askrows.notes
    ADD CONSTRAINT notes_key PRIMARY KEY (database_name, id);

ALTER TABLE ONLY askrows.objections
    ADD CONSTRAINT objections_key PRIMARY KEY (pair_key, user_id);

ALTER TABLE ONLY askrows.origins
    ADD CONSTRAINT origins_key PRIMARY KEY (pair_key, channel_id);

ALTER TABLE ONLY askrows.questions
    ADD CONSTRAINT questions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY askrows.questions
    ADD CONSTRAINT questions_unique_key_key UNIQUE (unique_key);

ALTER TABLE ONLY askrows.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (id);

ALTER TABLE ONLY askrows.spending
    ADD CONSTRAINT spending_key PRIMARY KEY (day, channel_id, model);

ALTER TABLE ONLY askrows.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (name);

ALTER TABLE ONLY askrows.visibility_rules
    ADD CONSTRAINT visibility_rules_key PRIMARY KEY (database_name, table_name, scope, column_name);

ALTER TABLE ONLY askrows.votes
    ADD CONSTRAINT votes_key PRIMARY KEY (question_id, user_id);

CREATE INDEX cache_age ON askrows.cache USING btree (saved_at);

CREATE INDEX examples_order ON askrows.examples USING btree (database_name, "position");

CREATE INDEX examples_pair ON askrows.examples USING btree (pair_key);

CREATE INDEX examples_question ON askrows.examples USING btree (database_name, question_key, "position");

CREATE INDEX questions_asked ON askrows.questions USING btree (asked_at);

CREATE INDEX questions_asker ON askrows.questions USING btree (user_id, asked_at);

CREATE INDEX questions_due ON askrows.questions USING btree (due_at) WHERE (due_at IS NOT NULL);

CREATE INDEX questions_left_thread ON askrows.questions USING btree (left_thread);

CREATE INDEX questions_message ON askrows.questions USING btree (channel_id, placeholder_ts);

CREATE INDEX questions_recalled ON askrows.questions USING btree (recalled_at);

CREATE INDEX questions_result ON askrows.questions USING btree (result_at) WHERE (result_at IS NOT NULL);

CREATE INDEX questions_sql ON askrows.questions USING btree (sql_key);

CREATE INDEX questions_thread ON askrows.questions USING btree (channel_id, thread_ts);

CREATE INDEX schedules_due ON askrows.schedules USING btree (next_at);

CREATE INDEX schedules_owner ON askrows.schedules USING btree (user_id);

CREATE INDEX votes_example ON askrows.votes USING btree (example_id);

