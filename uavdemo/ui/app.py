"""The page and its server."""

import html
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.ui.assets import WEB
from uavdemo.ui.benchmark import tab as benchmark_tab
from uavdemo.ui.compare import opening
from uavdemo.ui.compare import tab as compare_tab
from uavdemo.ui.explain import tab as explain_tab
from uavdemo.ui.gpu import ZERO_GPU, before_forking
from uavdemo.ui.handlers import MOST_THREADS
from uavdemo.ui.models import forget_expired, load_all
from uavdemo.ui.networks import tab as models_tab
from uavdemo.ui.quota import launch_options
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Shell
from uavdemo.ui.storage import private_storage, remove_expired, storage_root
from uavdemo.ui.visits import VISITORS_KEPT, expire_visits

# Each function fills its tab. It must not import torch, which would hold up the first page.
TABS: dict[str, Callable[[Shell], None]] = {
    "Compare": compare_tab.build,
    "Explain": explain_tab.build,
    "Benchmark": benchmark_tab.build,
    "Models": models_tab.build,
}


def build_page(settings: Settings) -> gr.Blocks:
    with gr.Blocks(title="uavdemo", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(
            "<h1>uavdemo</h1><p>See how and why one drone-picture detector beats another.</p>",
            elem_id="masthead",
            js_on_load=None,
        )
        shell = Shell(settings, page, list(TABS))
        for name, build in TABS.items():
            with shell.tabs[name]:
                build(shell)
        shell.remember_visitors()
        gr.HTML(_credits(settings), elem_id="credits", js_on_load=None)
    # On ZeroGPU Gradio takes None for 1, and then refuses one of the events that open the page.
    return page.queue(max_size=settings.limits.queue_size or sys.maxsize)


def look() -> dict[str, Any]:
    """The launch options that style the page. Its fonts are the visitor's own."""
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    theme.set(body_text_color_subdued="*neutral_500")  # the default is too pale to read
    return {"theme": theme, "css_paths": sorted(WEB.glob("*.css"))}


def serve(settings: Settings) -> None:
    """Run the app until it is stopped."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the uploads are removed
    # Gradio would keep a record of each request and summarise them all after every one.
    os.environ.update(
        GRADIO_ANALYTICS_MAX_EVENTS="100", GRADIO_ANALYTICS_CACHE_FREQUENCY="1000000000"
    )
    with private_storage():
        page = build_page(settings)
        permanent = frozenset(storage_root().iterdir())  # the page's own files
        if ZERO_GPU:
            before_forking(lambda: load_all(settings))
        with opening.prepared_afterwards(settings):
            page.launch(
                **look(),
                **launch_options(settings.limits),
                max_threads=MOST_THREADS,
                footer_links=["api", "settings"],
                enable_monitoring=False,
                run_history=False,
                ssr_mode=False,
                state_session_capacity=VISITORS_KEPT,
                prevent_thread_lock=True,
            )
        expiry = page, settings.limits.keep_seconds, permanent
        threading.Thread(target=_keep_expiring, args=expiry, name="expiry", daemon=True).start()
        page.block_thread()


def _keep_expiring(page: gr.Blocks, keep_seconds: float, permanent: frozenset[Path]) -> None:
    while True:
        time.sleep(min(60, keep_seconds))
        remove_expired(keep_seconds, permanent)
        forget_expired()
        expire_visits(page, keep_seconds)


def _credits(settings: Settings) -> str:
    source, hours = "", settings.limits.keep_seconds // 3600
    if settings.source_url:
        source = f' <a href="{html.escape(settings.source_url)}" target="_blank">Source code</a>.'
    return (
        f"<p>Free software under the AGPL-3.0.{source} The models were trained on VisDrone2019-DET"
        " (AISKYEYE team, Tianjin University; CC BY-NC-SA 3.0), the thermal ones also on HIT-UAV"
        " (Suo et al.; CC BY 4.0), and are not for decisions about people. Uploads are deleted"
        f" after {hours} h, and a visit is forgotten {hours} h after its last use.</p>"
    )
