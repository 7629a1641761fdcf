-- A dump of a registry at schema 1. Its names belong to the key whose 32 bytes are all zero.
CREATE FUNCTION public.refuse_to_free_a_name() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'a name or route is never removed or renamed'; END $$;
CREATE TABLE public.grants (
    namespace text NOT NULL,
    member text NOT NULL,
    active boolean NOT NULL
);
CREATE TABLE public.homes (
    member text NOT NULL,
    workspace_id text NOT NULL
);
CREATE TABLE public.names (
    namespace text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    is_route boolean DEFAULT false NOT NULL,
    owner text,
    target text,
    workspace_id text,
    active boolean DEFAULT false NOT NULL,
    revision bigint DEFAULT 1 NOT NULL,
    previous_owner text,
    CONSTRAINT names_check CHECK (((target IS NULL) = (workspace_id IS NULL))),
    CONSTRAINT names_check1 CHECK (((NOT active) OR ((owner IS NOT NULL) AND (target IS NOT NULL)))),
    CONSTRAINT names_check2 CHECK (((NOT is_route) OR (owner IS NULL)))
);
ALTER TABLE public.names ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.names_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.nonces (
    member text NOT NULL,
    nonce text NOT NULL,
    signed_at timestamp with time zone NOT NULL
);
CREATE TABLE public.peers (
    origin text NOT NULL,
    host text NOT NULL
);
CREATE TABLE public.registry (
    only_row boolean DEFAULT true NOT NULL,
    version integer NOT NULL,
    origin text,
    accepts_changes boolean DEFAULT true NOT NULL,
    connections integer DEFAULT 20 NOT NULL,
    CONSTRAINT registry_connections_check CHECK ((connections > 0)),
    CONSTRAINT registry_only_row_check CHECK (only_row)
);
CREATE TABLE public.workspaces (
    id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL,
    location jsonb,
    state text DEFAULT 'serving'::text NOT NULL,
    destination text,
    arrival_source text,
    arrival_revision bigint,
    revision bigint DEFAULT 1 NOT NULL,
    CONSTRAINT workspaces_check CHECK (((state <> 'moved'::text) OR (destination IS NOT NULL))),
    CONSTRAINT workspaces_check1 CHECK (((arrival_source IS NULL) = (arrival_revision IS NULL))),
    CONSTRAINT workspaces_state_check CHECK ((state = ANY (ARRAY['serving'::text, 'moved'::text, 'absent'::text])))
);
INSERT INTO public.grants VALUES ('team.example', 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', true);
INSERT INTO public.homes VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '01K9Z3V7Q8R2M4N6P0T1W5X7YB');
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'api', 1, true, NULL, NULL, NULL, false, 1);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'healthz', 2, true, NULL, NULL, NULL, false, 1);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'openapi.json', 3, true, NULL, NULL, NULL, false, 1);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'readyz', 4, true, NULL, NULL, NULL, false, 1);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'handbook', 9, false, 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', true, 1);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('team.example', 'guide', 14, false, 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', true, 1);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'retired', 15, false, 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '01K9Z3V7Q8R2M4N6P0T1W5X7YC', '01K9Z3V7Q8R2M4N6P0T1W5X7YC', false, 2);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'admin', 20, false, NULL, NULL, NULL, false, 1);
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '1dd23e28b061abc86c8296576a0789f9', '2026-12-25 10:27:22+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', 'bc7a79e7fa7ccd23c3563ec1ae66faed', '2026-12-25 10:27:22+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '21053c19ecb2daa5830fb87b5a326379', '2026-12-25 10:27:23+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', 'e12083601e59fa0193cecbcae135b915', '2026-12-25 10:27:24+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '6d958891ce48b139b6e5927cb69f5a7a', '2026-12-25 10:27:24+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '529310dbb14192f453d151dc37214c7e', '2026-12-25 10:27:26+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '414c727befe20f2071e809f64bb93743', '2026-12-25 10:27:26+00');
INSERT INTO public.peers VALUES ('http://127.0.0.1:8772', '127.0.0.1');
INSERT INTO public.registry VALUES (true, 1, 'http://127.0.0.1:8771', true, 20);
INSERT INTO public.workspaces VALUES ('01K9Z3V7Q8R2M4N6P0T1W5X7YB', 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '{"kind": "syncthing", "value": "abcde-fghij"}', 'serving', NULL, NULL, NULL, 1);
INSERT INTO public.workspaces VALUES ('01K9Z3V7Q8R2M4N6P0T1W5X7YC', 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', NULL, 'moved', 'http://127.0.0.1:8772', NULL, NULL, 3);
SELECT pg_catalog.setval('public.names_number_seq', 24, true);
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (namespace, member);
ALTER TABLE ONLY public.homes
    ADD CONSTRAINT homes_pkey PRIMARY KEY (member);
ALTER TABLE ONLY public.names
    ADD CONSTRAINT names_pkey PRIMARY KEY (namespace, name);
ALTER TABLE ONLY public.nonces
    ADD CONSTRAINT nonces_pkey PRIMARY KEY (member, nonce);
ALTER TABLE ONLY public.peers
    ADD CONSTRAINT peers_pkey PRIMARY KEY (origin);
ALTER TABLE ONLY public.registry
    ADD CONSTRAINT registry_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (id);
CREATE INDEX names_by_owner ON public.names USING btree (owner, number);
CREATE INDEX names_by_workspace ON public.names USING btree (workspace_id);
CREATE INDEX nonces_by_age ON public.nonces USING btree (signed_at);
CREATE TRIGGER create_only BEFORE DELETE OR UPDATE OF namespace, name, is_route OR TRUNCATE ON public.names FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_to_free_a_name();
