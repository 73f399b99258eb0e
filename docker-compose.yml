# docker compose up                                the service, on localhost:8000
# docker compose --profile gateway up              and nginx, on localhost:8080/plm/
# docker compose --profile replicas up balancer    replicas, on localhost:8081/plm/

x-service: &service
  build: .
  image: plm-service
  init: true
  restart: unless-stopped
  # Time for the requests in flight, which PLM_TIME_LIMIT_SECONDS bounds.
  stop_grace_period: 330s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-keys: &keys
  # Without keys, `local` lets the container listen, and answer only to the name localhost.
  PLM_AUTH: local
  PLM_API_KEYS: ${PLM_API_KEYS:-}
  PLM_READ_KEYS: ${PLM_READ_KEYS:-}

x-replica: &replica
  <<: *service
  profiles: [replicas]
  environment:
    <<: *keys
    PLM_DATABASE_URL: postgresql://plm:${PLM_BACKEND_PASSWORD:-plm-local}@postgres/plm
    PLM_STORAGE_URL: s3://plm
    AWS_ENDPOINT: http://s3:8333
    AWS_ALLOW_HTTP: "true"
    AWS_ACCESS_KEY_ID: plm
    AWS_SECRET_ACCESS_KEY: ${PLM_BACKEND_PASSWORD:-plm-local}
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}

x-nginx: &nginx
  image: nginx:1.28-alpine
  restart: unless-stopped
  volumes: ["./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro"]

services:
  plm:
    <<: *service
    environment: *keys
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

  gateway:
    <<: *nginx
    profiles: [gateway]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      plm: {condition: service_healthy}

  balancer:
    <<: *nginx
    profiles: [replicas]
    ports: ["127.0.0.1:8081:8080"]
    networks: [replicas]
    depends_on:
      replica: {condition: service_healthy}
      worker: {condition: service_started}

  replica:
    <<: *replica
    deploy: {replicas: 2}
    networks:
      replicas: {aliases: [plm]}

  worker:
    <<: *replica
    command: [plm, worker]
    healthcheck: {disable: true}
    networks: [replicas]

  postgres:
    image: postgres:17-alpine
    profiles: [replicas]
    restart: unless-stopped
    environment:
      POSTGRES_USER: plm
      POSTGRES_PASSWORD: ${PLM_BACKEND_PASSWORD:-plm-local}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, plm]
      interval: 2s
      retries: 30
    networks: [replicas]
    volumes: ["postgres:/var/lib/postgresql/data"]

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [replicas]
    restart: unless-stopped
    command: [server, -s3, -dir=/data, -ip=s3, -ip.bind=0.0.0.0, -master.peers=none,
              -master.telemetry=false]
    healthcheck:
      # This also makes the bucket.
      test: echo "s3.bucket.create -name plm" | weed shell -master s3:9333
      interval: 10s
      retries: 12
    environment:
      AWS_ACCESS_KEY_ID: plm
      AWS_SECRET_ACCESS_KEY: ${PLM_BACKEND_PASSWORD:-plm-local}
    networks: [replicas]
    volumes: ["s3:/data"]

networks:
  replicas:

volumes:
  data:
  postgres:
  s3:
