"""`flowdap report`: where a recorded run spent its time, as a page or as JSON.

Only `command` and `rendering` touch files. `page/` is what runs in the browser.
"""
