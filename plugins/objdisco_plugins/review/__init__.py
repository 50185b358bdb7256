"""`objdisco review`: a web app in which people check, correct and teach a run.

`session` holds the run in memory, `editing` turns what the user does into saved actions, and `learning` lets the rest
of the collection follow. `views` says what the pages show, `server` serves it, and the pages are in `static/`.
"""
