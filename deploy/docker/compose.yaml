name: sigstream

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-sigstream: &sigstream
  <<: *confined
  build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
  volumes:
    - ./config.toml:/etc/sigstream/config.toml:ro
    - state:/var/lib/sigstream/state
    - keys:/var/lib/sigstream/keys
    - scrape:/var/lib/sigstream/scrape
    - cache:/var/cache/sigstream

services:
  # Makes the pipeline's key and an administrator's, the first time.
  keys:
    <<: *sigstream
    command: [keygen, config.toml]
    network_mode: none
    healthcheck: {disable: true}

  pipeline:
    <<: *sigstream
    depends_on:
      keys: {condition: service_completed_successfully}
    init: true
    restart: unless-stopped
    stop_grace_period: 45s
    mem_limit: 4g
    pids_limit: 1024
    tmpfs: [/tmp]
    ports:
      - "5555-5558:5555-5558"
      - "127.0.0.1:8080:8080"

  # Hands Prometheus the token that can only look, so that it need not see the state.
  token:
    <<: *sigstream
    depends_on:
      pipeline: {condition: service_healthy}
    entrypoint: [install, --mode=644]
    command: [/var/lib/sigstream/state/dashboard-read.token, /var/lib/sigstream/scrape/token]
    network_mode: none
    healthcheck: {disable: true}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    depends_on:
      token: {condition: service_completed_successfully}
    restart: unless-stopped
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - scrape:/var/lib/sigstream/scrape:ro
      - metrics:/prometheus
    ports:
      - "127.0.0.1:9090:9090"

volumes:
  state:
  keys:
  scrape:
  cache:
  metrics:
