"""Other people's clients, unchanged, against kerf serve on this machine."""

import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

import cohere
import numpy as np
import openai
from huggingface_hub import InferenceClient
from langchain_openai import OpenAIEmbeddings
from llama_index.embeddings.openai import OpenAIEmbedding
from llama_index.embeddings.text_embeddings_inference import TextEmbeddingsInference
from measure import kerf_json, server, verdict
from texts import mixed_lines

EMBEDDER = "hf:sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "hf:cross-encoder/ms-marco-MiniLM-L6-v2"
CLASSIFIER = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = ["A cat sits on the mat", "Berlin has 3.7 million people", "I loved this film"]
OPTIONS = [f"--text={text}" for text in TEXTS]


def close(name: str, got: Any, want: Any) -> bool:
    return verdict(np.shape(got) == np.shape(want) and np.allclose(got, want, 0, 1e-6), name)


def check_embedders(url: str) -> bool:
    want = np.array(kerf_json(["embed", EMBEDDER, *OPTIONS])["embeddings"])
    hub, base = InferenceClient(url), f"{url}/v1"
    rows = openai.OpenAI(base_url=base, api_key="x").embeddings.create(model="m", input=TEXTS).data
    langchain = OpenAIEmbeddings(base_url=base, api_key="x", check_embedding_ctx_length=False)
    index = TextEmbeddingsInference(model_name="m", base_url=url)
    vectors = {
        "openai": [row.embedding for row in rows],
        "InferenceClient": hub.feature_extraction(TEXTS, truncate=True, normalize=True),
        "LangChain": langchain.embed_documents(TEXTS),
        "LlamaIndex, as TEI": index.get_text_embedding_batch(TEXTS),
        "LlamaIndex, as OpenAI": OpenAIEmbedding(
            model_name="m", api_base=base, api_key="x"
        ).get_text_embedding_batch(TEXTS),
    }
    held = all([close(name, got, want) for name, got in vectors.items()])
    held &= close("similarity", hub.sentence_similarity(TEXTS[0], TEXTS), want @ want[0])
    chunks = [(line * 1000)[:4000] for line in mixed_lines(1000)]
    held &= verdict(len(langchain.embed_documents(chunks)) == 1000, "1,000 chunks of LangChain's")
    with urllib.request.urlopen(f"{url}/metrics") as answer:
        lint = subprocess.run(["promtool", "check", "metrics"], input=answer.read(), check=False)
    return held & verdict(lint.returncode == 0, "promtool accepts the metrics")


def check_rerankers(url: str) -> bool:
    query, held = "How many live in Berlin?", True
    for kind in cohere.Client, cohere.ClientV2:
        client = kind(api_key="x", base_url=url)
        best = client.rerank(model="m", query=query, documents=TEXTS, top_n=2).results
        is_right = len(best) == 2 and best[0].index == 1 and best[0].relevance_score > 0.9
        held &= verdict(is_right, f"Cohere's {kind.__name__}")
    return held


def check_classifier(url: str) -> bool:
    want = kerf_json(["predict", CLASSIFIER, *OPTIONS])["rows"][2]["labels"]
    got = InferenceClient(url).text_classification(TEXTS[2])
    return verdict([{"label": e.label, "score": e.score} for e in got] == want, "classification")


def main() -> bool:
    held = True
    checks = {EMBEDDER: check_embedders, RERANKER: check_rerankers, CLASSIFIER: check_classifier}
    for model, check in checks.items():
        with server(model) as url:
            held &= check(url)
    return held


if __name__ == "__main__":
    sys.exit(not main())
