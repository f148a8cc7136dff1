# docker compose up                         NATS, the central workers, and the page at http://127.0.0.1:8080
# docker compose --profile demo up          the same, fed with the demo fleet
# docker compose --profile cluster up       the same, with a watcher on your kubeconfig's current context
# docker compose run --rm trimtab status    any command, as the administrator
# docker compose run --rm nats-cli stream ls
name: trimtab

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-trimtab: &trimtab
  <<: *confined
  # Without a name, the image can only be built, never pulled from a stranger.
  build: {context: ., dockerfile: deploy/Dockerfile}
  depends_on:
    nats: {condition: service_healthy}

x-worker: &worker
  <<: *trimtab
  restart: unless-stopped
  stop_grace_period: 60s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:9090/readyz')"]
    interval: 10s
    start_period: 60s

x-settings: &settings
  TRIMTAB_NATS: nats://nats:4222
  TRIMTAB_NATS_PASSWORD_FILE: /run/nats/password
  TRIMTAB_LISTEN: 0.0.0.0:9090

services:
  prepare:
    <<: *trimtab
    depends_on: {}
    entrypoint: [python, /prepare.py, /accounts, /volumes, "${TRIMTAB_CLUSTER:-default}"]
    user: "0"
    cap_add: [CHOWN]
    network_mode: none
    volumes:
      - ./deploy/compose/prepare.py:/prepare.py:ro,z
      - ./deploy/helm/trimtab/nats:/accounts:ro,z
      - nats-config:/volumes/config
      - nats-data:/volumes/data
      - admin-password:/volumes/admin
      - watcher-password:/volumes/watcher
      - recommender-password:/volumes/recommender
      - estimator-password:/volumes/estimator
      - burst-policy-password:/volumes/burst-policy
      - agent-password:/volumes/agent
      - web-password:/volumes/web

  nats:
    <<: *confined
    image: nats:2.10.29-alpine
    entrypoint: [nats-server, --config, /etc/nats/config/nats.conf]
    user: "10001:10001"
    restart: unless-stopped
    depends_on:
      prepare: {condition: service_completed_successfully}
    # A change here makes Compose start the server anew, with that cluster's accounts.
    labels: {dev.trimtab.cluster: "${TRIMTAB_CLUSTER:-default}"}
    ports: ["127.0.0.1:${NATS_PORT:-4222}:4222"]
    volumes: ["nats-config:/etc/nats/config:ro", "nats-data:/data"]
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      start_period: 60s

  recommender:
    <<: *worker
    command: [run, recommender]
    environment: {<<: *settings, TRIMTAB_NATS_USER: recommender, TRIMTAB_PROFILE: null}
    volumes: ["recommender-password:/run/nats:ro"]

  estimator:
    <<: *worker
    command: [run, estimator]
    environment: {<<: *settings, TRIMTAB_NATS_USER: estimator}
    volumes: ["estimator-password:/run/nats:ro"]

  burst-policy:
    <<: *worker
    command: [run, burst-policy]
    environment: {<<: *settings, TRIMTAB_NATS_USER: burst-policy}
    volumes: ["burst-policy-password:/run/nats:ro"]

  web:
    <<: *worker
    command: [run, web, "--page-listen=0.0.0.0:8080", --allow-host=localhost]
    environment: {<<: *settings, TRIMTAB_NATS_USER: web}
    # With PAGE_PORT=0 each replica gets a free port.
    ports: ["127.0.0.1:${PAGE_PORT:-8080}:8080"]
    volumes: ["web-password:/run/nats:ro"]

  watcher:
    <<: *worker
    profiles: [cluster]
    command: [run, watcher, --kubeconfig=/etc/kubeconfig, "--cluster=${TRIMTAB_CLUSTER:-default}"]
    user: "${WATCHER_UID:-10001}"
    environment:
      <<: *settings
      TRIMTAB_NATS_USER: watcher
      TRIMTAB_CONTEXT:
      TRIMTAB_PROMETHEUS:
      TRIMTAB_WRITE_RECOMMENDATIONS:
    volumes:
      - watcher-password:/run/nats:ro
      - type: bind
        source: ${WATCHER_KUBECONFIG:-~/.kube/config}
        target: /etc/kubeconfig
        read_only: true
        bind: {create_host_path: false}

  # For a host that is itself a node of the watched cluster. Set TRIMTAB_NODE to the node's name.
  agent:
    <<: *worker
    profiles: [agent]
    command: [run, agent, --cgroup-mount=/host/cgroup, "--cluster=${TRIMTAB_CLUSTER:-default}"]
    user: "0"
    environment: {<<: *settings, TRIMTAB_NATS_USER: agent, TRIMTAB_NODE: null, TRIMTAB_CGROUP_ROOT: null}
    volumes: ["agent-password:/run/nats:ro", "/sys/fs/cgroup:/host/cgroup"]

  demo:
    <<: *trimtab
    profiles: [demo]
    command: [demo, "--nats=nats://nats:4222", --report=/tmp/report.html]
    environment: {<<: *settings, TRIMTAB_NATS_USER: admin}
    volumes: ["admin-password:/run/nats:ro"]

  trimtab:
    <<: *trimtab
    profiles: [cli]
    command: [status]
    environment: {<<: *settings, TRIMTAB_NATS_USER: admin}
    volumes: ["admin-password:/run/nats:ro"]

  nats-cli:
    <<: *confined
    profiles: [cli]
    image: natsio/nats-box:0.14.5
    entrypoint: [sh, -c, 'NATS_PASSWORD=$$(cat /run/nats/password) exec nats "$$@"', nats]
    command: [stream, report]
    user: "10001:10001"
    working_dir: /tmp
    depends_on:
      nats: {condition: service_healthy}
    environment: {NATS_URL: "nats://nats:4222", NATS_USER: admin, HOME: /tmp, XDG_CONFIG_HOME: /tmp}
    volumes: ["admin-password:/run/nats:ro"]

volumes:
  nats-config:
  nats-data:
  admin-password:
  watcher-password:
  recommender-password:
  estimator-password:
  burst-policy-password:
  agent-password:
  web-password:
