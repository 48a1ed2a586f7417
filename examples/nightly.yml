# A nightly check with GitHub Actions. Save this as .github/workflows/nightly.yml, and in the repository's settings
# choose GitHub Actions as the source of Pages.
#
# It needs a runner of your own with the GPU, and lenet-bench installed. First make the baseline there, as its user:
#   lenet-bench --results ~/lenet-bench/results --label before --repeat 10
name: Nightly GPU check

on:
  schedule:
    - cron: "30 2 * * *"
  workflow_dispatch:

concurrency: nightly-gpu-check

permissions:
  contents: read

jobs:
  check:
    runs-on: [self-hosted, linux]
    steps:
      # A regression fails this step, and so the workflow. The later steps still run.
      - name: Check against the baseline
        run: BENCH_RESULTS=~/lenet-bench/results lenet-bench-nightly before site

      - name: Show the verdict in the summary
        if: ${{ !cancelled() }}
        run: |
          { echo '```'; cat site/check.txt; echo '```'; } >>"$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-pages-artifact@v3
        if: ${{ !cancelled() }}
        with:
          path: site

  publish:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
