// The least that a Bolt bot can do with a command: ack it, and post its text.
import { App, LogLevel } from '@slack/bolt';

const { SLACK_BOT_TOKEN: token, SLACK_APP_TOKEN: appToken, SLACK_API_URL: slackApiUrl } = process.env;
const app = new App({ token, appToken, socketMode: true, logLevel: LogLevel.ERROR, clientOptions: { slackApiUrl } });
app.command('/ask', async ({ ack, say, command }) => {
  await ack();
  await say(command.text);
});
await app.start();
console.error('The echo bot is running');
