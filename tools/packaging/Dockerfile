# From the root of a checkout: docker build -f tools/packaging/Dockerfile -t tuskfs .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /tuskfs ./tools/tuskfs

# A shell and `id` are here for rack scripts and users' groups.
FROM debian:stable-slim
RUN useradd --system --uid 8020 --home-dir /var/lib/tuskfs --create-home tuskfs
COPY --from=build /tuskfs /usr/local/bin/tuskfs
USER tuskfs
WORKDIR /var/lib/tuskfs
VOLUME /var/lib/tuskfs
EXPOSE 8020 9870 9920-9928
ENTRYPOINT ["tuskfs"]
# This listens inside the container only. compose.yaml has the flags that let other clients in.
CMD ["up"]
