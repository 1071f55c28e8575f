FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The native packages ship prebuilt. With scripts on, npm would try to compile better-sqlite3.
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY sample sample
RUN ln -s /app/dist/cli/bin.js /usr/local/bin/askrows && install -d -o node -g node -m 700 /data
ENV NODE_ENV=production ASKROWS_DATA_DIR=/data ASKROWS_MODEL_DIR=/data/models
USER node
VOLUME /data
# Only HTTP mode listens.
EXPOSE 3000
ENTRYPOINT ["askrows"]
CMD ["start"]
