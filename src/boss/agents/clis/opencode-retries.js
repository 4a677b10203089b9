// An OpenCode plugin. `opencode run` sleeps through a provider's Retry-After without a word, so this prints the wait.
export const Retries = async () => {
  // Boss set this for OpenCode's own start. The project's installs keep their retries.
  delete process.env.npm_config_fetch_retries
  return {
    event: async ({ event }) => {
      if (event.type === "session.status" && event.properties.status.type === "retry") {
        process.stdout.write(JSON.stringify(event.properties.status) + "\n")
      }
    },
  }
}
