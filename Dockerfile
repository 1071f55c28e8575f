FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The native packages ship prebuilt. With scripts on, npm would try to compile better-sqlite3.
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts
# Of llama.cpp's builds, only this processor's CPU one stays. Nothing is compiled here, so sources and types go too.
RUN cd node_modules \
  && find @node-llama-cpp -mindepth 1 -maxdepth 1 ! -name "linux-$(node -p process.arch)" -exec rm -r {} + \
  && find better-sqlite3/prebuilds -type f ! -name "linux-$(node -p process.arch).node" -delete \
  && rm -rf node-llama-cpp/llama/gitRelease.bundle better-sqlite3/deps typescript @typescript .bin \
  && find . -type f \( -name '*.map' -o -name '*.ts' -o -name '*.mts' -o -name '*.cts' \) -delete

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json manifest.yml LICENSE ./
COPY sample sample
RUN ln -s /app/dist/cli/bin.js /usr/local/bin/askrows && install -d -o node -g node -m 700 /data
ENV NODE_ENV=production ASKROWS_DATA_DIR=/data ASKROWS_MODEL_DIR=/data/models
ENV ASKROWS_MONITOR_PORT=9464 ASKROWS_MONITOR_HOST=0.0.0.0
USER node
VOLUME /data
# Slack's HTTP mode, and monitoring.
EXPOSE 3000 9464
HEALTHCHECK --timeout=10s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.ASKROWS_MONITOR_PORT}/healthz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["askrows"]
CMD ["start"]
