# The browser that the HTML report is tested in.

.PHONY: browser

browser:
	@command -v $${CHROMIUM:-chromium} >/dev/null || { \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq --yes --no-install-recommends chromium fonts-liberation; }

cluster-tools: browser
