"""What is said, whatever the dialect."""

SYSTEM = "You look after a web shop's servers."
QUESTION = "Why is checkout slow? Here are two graphs."
PLAN = "I will read the log and take a screenshot."
LOG = "".join(f"12:00:{second:02} waited {second * 37} ms for the pool\n" for second in range(40))
CAPTION = "The dashboard, just now."
FAILURE = "Permission denied: pool.toml"
FINDING = "The pool holds one connection."
FOLLOW_UP = "What should it hold? 谢谢"
ANSWER = "Sixteen is enough."

THOUGHT = "Waiting times that grow suggest a queue."
SEAL = "c2VhbGVkIGJ5IHRoZSBwcm92aWRlcg=="

IMAGE_URL = "https://example.com/latency.png"
PAGE_URL = "https://example.com/pools"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
PNG_URL = f"data:image/png;base64,{PNG}"
PDF = "JVBERi0xLjQK"
PDF_URL = f"data:application/pdf;base64,{PDF}"
