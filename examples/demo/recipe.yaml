# A small corpus written for this demo. Each record's id says what dirt was planted in it.
name: demo
languages: [zh, en]

sources:
  zh:
    path: data/zh
    domain: articles
    level: curated
    license: CC0-1.0
  en:
    path: data/en
    domain: articles
    level: curated
    license: CC0-1.0
  code:
    path: data/code
    domain: code
    license: CC0-1.0
  crawl:
    path: data/crawl
    domain: web
    license: CC0-1.0

rules:
  chars: {min: 50}
dedup: {threshold: 0.7}
tokenizer: {vocab_size: 2000}
# mix: {tokens: 5K, weights: {articles: 0.7, code: 0.2, web: 0.1}}
pack: {seq_len: 256}
