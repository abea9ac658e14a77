loops:
  upgrade:
    on: { cron: "17 5 * * 1-5" }
    limits: { usd: 2, iterations: 2 }
    steps:
      - uses: upgrade
