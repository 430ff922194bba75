def test_the_page_may_load_nothing_from_elsewhere_and_run_no_inline_script(http):
    policy = http.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy


def test_a_file_is_packed_on_request_and_sent_once(http):
    packed, plain = (http.get("/static/plotly.js", headers={"Accept-Encoding": way}) for way in ("gzip", "identity"))
    assert packed.content == plain.content
    assert packed.num_bytes_downloaded < plain.num_bytes_downloaded / 2
    assert http.get("/static/plotly.js", headers={"If-None-Match": plain.headers["ETag"]}).status_code == 304


def test_only_the_static_files_are_served(http):
    for name in ("absent.js", "assets.py", "..%2Fassets.py"):
        assert http.get(f"/static/{name}").status_code == 404
