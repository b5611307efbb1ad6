# shellcheck shell=bash
#
# The test of the HTML report opens it in a browser.

command -v chromium >/dev/null || need_debian chromium
