# Paste this at https://api.slack.com/apps ("Create New App", "From a manifest").
# It is set for Socket Mode. docs/slack.md has the changes for HTTP mode, and the reason for each scope.
display_information:
  name: askrows
  description: Answers questions from your database, and shows its SQL
features:
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: askrows
    always_online: false
  slash_commands:
    - command: /ask
      description: Ask this channel's database a question
      usage_hint: how many orders did we get last month?
      should_escape: true
    - command: /ask-admin
      description: Choose this channel's database, and who sees what
      usage_hint: bind NAME | unbind | status | hide TABLE.COLUMN | sharing LEVEL | budget TOKENS | note add TEXT | time-zone ZONE | allow guests | answers direct | review NAME
      should_escape: true
oauth_config:
  scopes:
    # channels:history and groups:history let people follow up in a thread without a mention. To go without that,
    # remove them, and the events message.channels and message.groups.
    # usergroups:read and users:read.email serve only row access and "my" questions, and may be removed too.
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:write
      - metadata.message:read
      - usergroups:read
      - users:read
      - users:read.email
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - channel_id_changed
      - message.channels
      - message.groups
      - message.im
      - message_metadata_posted
    metadata_subscriptions:
      # The app has no id until it is made. askrows ignores metadata that another app posted.
      - app_id: "*"
        event_type: askrows_placeholder
  org_deploy_enabled: false
  token_rotation_enabled: false
