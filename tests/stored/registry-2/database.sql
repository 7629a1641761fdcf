-- A dump of a registry at schema 2. The workspace belongs to the key whose 32 bytes are all zero.
CREATE FUNCTION public.refuse_to_free_a_name() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'a name or route is never removed or renamed'; END $$;
CREATE TABLE public.admitted (
    member text NOT NULL
);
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
    accepted_by text,
    accepted boolean GENERATED ALWAYS AS (((previous_owner IS NULL) OR (NOT (accepted_by IS DISTINCT FROM owner)))) STORED NOT NULL,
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
    admitted_only boolean DEFAULT false NOT NULL,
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
INSERT INTO public.admitted VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29');
INSERT INTO public.grants VALUES ('team.example', 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', true);
INSERT INTO public.homes VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '01K9Z3V7Q8R2M4N6P0T1W5X7YB');
INSERT INTO public.homes VALUES ('ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', '01K9Z3V7Q8R2M4N6P0T1W5X7YB');
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'api', 1, true, NULL, NULL, NULL, false, 1, NULL, NULL, DEFAULT);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'healthz', 2, true, NULL, NULL, NULL, false, 1, NULL, NULL, DEFAULT);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'openapi.json', 3, true, NULL, NULL, NULL, false, 1, NULL, NULL, DEFAULT);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'readyz', 4, true, NULL, NULL, NULL, false, 1, NULL, NULL, DEFAULT);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'handbook', 10, false, 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', true, 1, NULL, NULL, DEFAULT);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'offered', 14, false, 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', true, 2, 'ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', 'ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', DEFAULT);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'kept', 12, false, 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', true, 3, 'ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', DEFAULT);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'declined', 16, false, 'ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', '01K9Z3V7Q8R2M4N6P0T1W5X7YB', true, 3, 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', 'ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', DEFAULT);
INSERT INTO public.names OVERRIDING SYSTEM VALUE VALUES ('', 'admin', 37, false, NULL, NULL, NULL, false, 1, NULL, NULL, DEFAULT);
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '570dadde78d46baddadb6cc549377c0e', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '385204e88d79f0e48fa7c649f575dc55', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', 'db4c4189495acc4669bd7781b59a9971', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', '2a736031f469aa56e262dc362c895490', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', 'be2e7f978038d8585534cee18479d1cc', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', '67a77ec972f1538da1cc64bdb92f9938', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', 'b3fa5acec2c3b9a0ef4b49e0382a4c20', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c', '6f3b48f2d2868a3d889ee3d4d8a0e4c0', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', 'c0f3afbdd0fc5632c5df22b69626dd3e', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '477110819e924f11f4931b58583b3d2d', '2026-12-31 10:34:24+00');
INSERT INTO public.nonces VALUES ('ed25519:1ce17a0ebeb8380f8c6035f20683571487bd53f2cc3f71dcd34c522a1ec51003', '9e057f960b85c3493e0b7f944e0c29a4', '2026-12-31 10:34:27+00');
INSERT INTO public.peers VALUES ('http://127.0.0.1:8772', '127.0.0.1');
INSERT INTO public.registry VALUES (true, 2, 'http://127.0.0.1:8771', true, 20, true);
INSERT INTO public.workspaces VALUES ('01K9Z3V7Q8R2M4N6P0T1W5X7YB', 'ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29', '{"kind": "syncthing", "value": "abcde-fghij"}', 'serving', NULL, NULL, NULL, 2);
SELECT pg_catalog.setval('public.names_number_seq', 46, true);
ALTER TABLE ONLY public.admitted
    ADD CONSTRAINT admitted_pkey PRIMARY KEY (member);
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
