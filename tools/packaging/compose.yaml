# A whole cluster in one container, for clients on this machine: docker compose -f tools/packaging/compose.yaml up
name: tuskfs

services:
  tuskfs:
    build:
      context: ../..
      dockerfile: tools/packaging/Dockerfile
    image: tuskfs
    # For clients in other containers of this network, advertise the service's name, tuskfs.
    command: up --bind 0.0.0.0 --advertise ${TUSKFS_ADVERTISE:-localhost} --trust 172.28.80.0/24
    environment:
      HADOOP_CONF_DIR: /var/lib/tuskfs/tuskfs-data/conf
    # Whoever reaches these ports can claim any user's name, so they are published on loopback.
    ports:
      - 127.0.0.1:8020:8020
      - 127.0.0.1:9870:9870
      - 127.0.0.1:9920-9928:9920-9928
    volumes:
      - data:/var/lib/tuskfs
    healthcheck:
      test: [CMD, tuskfs, dfs, -test, -d, /]
      interval: 10s
      start_period: 1m
    restart: unless-stopped

networks:
  default:
    ipam:
      config:
        - subnet: 172.28.80.0/24

volumes:
  data:
