# kafconf on PostgreSQL, on this host's loopback address only. Put two secrets in deploy/.env, then start it:
#   printf 'POSTGRES_PASSWORD=%s\nKAFCONF_ADMIN_TOKEN=%s\n' "$(openssl rand -hex 24)" "$(openssl rand -hex 32)" >deploy/.env
#   docker compose -f deploy/compose.yaml up --build
name: kafconf

services:
  kafconf:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    command: [serve, --listen, "0.0.0.0:7460", --data-dir, /var/lib/kafconf, --allow-plain-http]
    environment:
      KAFCONF_DATABASE_URL: postgres://kafconf:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/kafconf
      KAFCONF_ADMIN_TOKEN: ${KAFCONF_ADMIN_TOKEN:?set it in deploy/.env}
    ports:
      - 127.0.0.1:7460:7460
    volumes:
      # Holds the key that encrypts cluster credentials. Back it up apart from the database.
      - key:/var/lib/kafconf
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: kafconf
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kafconf]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  key:
  database:
