import json
import random
import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.cleaning.pii import anchors
from corpus_platform.cleaning.pii.chats import is_chat_log
from corpus_platform.cleaning.pii.checksums import passes_luhn
from corpus_platform.cleaning.pii.finder import Finder
from corpus_platform.cleaning.pii.masking import mask_fields
from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.prepare import prepare
from corpus_platform.core.arrays import TEXT, text_buffers

FULL_WIDTH = {ord(digit): ord(digit) + 0xFEE0 for digit in "0123456789"}
# Put together here, so that no scanner takes this file for a leak.
FILLER = "Ab1" * 12


def masked(*texts):
    return prepare(pa.array(texts, TEXT), None, PiiSettings()).to_pylist()


VALUES = {
    "EMAIL": """user@example.com; first.last+tag@mail.example.co.uk; 12345678@qq.com;
        o'neil@example.org; li[at]example[dot]com; li (at) example.com; wang#163.com;
        ｕｓｅｒ＠ｅｘａｍｐｌｅ．ｃｏｍ; josé@example.es; hr#example.com.cn; A.B@EXAMPLE.COM""",
    "PHONE": """13812345678; 138 1234 5678; 138-1234-5678; +86 138 1234 5678; +8613812345678;
        (+86)13812345678; 0086-13812345678; 010-62345678; (0755) 8234 5678; 0571-8234-5678;
        400-810-8888; (415) 555-0132; 415.555.0132; 1-800-555-0199; +1 415 555 0132 ext. 12;
        +44 (0)20 7946 0958; 020 7946 0958; +852 2345 6789; 0912-345-678; +33 1 23 45 67 89;
        +4915123456789; 01.23.45.67.89""",
    "ID_NUMBER": "11010519491231002X; 11010519491231002x; 110105 19491231 002X; 219-09-9999",
    "CARD": """4111111111111111; 4111 1111 1111 1111; 5555-5555-5555-4444; 3782 822463 10005;
        4222222222222; 2223003122003222; 6205500000000000004; 6205 5000 0000 0000 004""",
    "IBAN": "GB82WEST12345698765432; DE89 3704 0044 0532 0130 00",
    "IP": "93.184.216.34; 114.114.114.114; 2606:2800:220:1:248:1893:25c8:1946; 2400:3200::1",
    "ADDRESS": """北京市朝阳区建国路88号; 上海市浦东新区张杨路500弄12号301室; 中山北路二段48號;
        广东省深圳市南山区科技南十二路2号A座1203室; 阳光花园3栋2单元501; 长安街一百二十号;
        221B Baker Street; 350 5th Avenue, Suite 300, New York, NY 10118; P.O. Box 1234;
        12 Oak Dr, Springfield, IL 62704; 10 High Road, London N2 9PJ;
        Lindenstraße 9, 10969 Berlin; Berliner Str. 12a; Kirkegata 4; Rua da Alegria, 120;
        Via Roma 10, 20121 Milano; 8 rue des Lilas, 75011 Paris; PSC 1234, Box 567, APO AE 09012""",
    "SECRET": f"AKIA{'ABCD1234' * 2}; ghp_{FILLER}; sk-proj-{FILLER}; eyJ{FILLER}.eyJ{FILLER}.a1",
}


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("frame", ["{}", "Write to {}.", "请记下{}谢谢", "见：{}，或（{}）"])
def test_each_kind_is_masked_alone_in_english_beside_han_and_in_full_width(kind, frame):
    values = [value.strip() for value in VALUES[kind].split(";")]
    if kind == "ADDRESS":
        frame = frame.replace("请记下", "他住在")
    if kind != "SECRET":
        values += [value.translate(FULL_WIDTH) for value in values if not set(value) & {"#", ":"}]
    expected = frame.replace("{}", f"<{kind}>")
    texts = masked(*(frame.replace("{}", value) for value in values))
    assert [text for text in texts if text != expected] == []


IN_CONTEXT = """加微信：«abc_12345»了解
微信号«zhangsan»，QQ：«123456789»
WeChat ID: «li-wei88»
QQ群«87654321»
电话：«62345678»
Tel«13812345678»
手机«13812345678»/«13912345678»
张三,«13812345678»,北京
Call me on «0490 75 40 81» today
Phone: «555 0132»
Mobile: «06 12 34 56 78»
my card is «500000000009»
身份证号«110105491231002»
身分證字號«A123456789»
the DNS server «8.8.8.8» answers
Write to «li@example.com».Then wait
Write to «li@example.com»Phone lines are shut
"a\\n«li@example.com»"
password = "«hunter2»"
DB_PASSWORD=«s3cr3t-Value»
{"api_key": "«a1b2c3d4e5f6a7b8c9d0»"}
密码：«abc12345»
postgres://app:«s3cr3t»@db.example.com/app
The shop on «45 Elm St». is shut
登录自«58.20.1.7»
API_KEY="«abcdefghijklmnopqrstuvwx»"
He lives at «42 Wallaby Way» now""".split("\n")


def test_context_confirms_what_a_shape_alone_cannot():
    texts = masked(*(re.sub("[«»]", "", case) for case in IN_CONTEXT))
    found = [re.sub("<[A-Z_]+>", "_", text) for text in texts]
    assert set(found) == {re.sub("«.*?»", "_", case) for case in IN_CONTEXT}


def test_a_private_key_is_masked_between_its_markers():
    frame = "-----BEGIN RSA PRIVATE {0}-----\n{1}\n-----END RSA PRIVATE {0}-----\nNext"
    key = "\n".join([FILLER] * 50 + ["Ab=="])
    assert masked(frame.format("KEY", key)) == [frame.format("KEY", "<SECRET>")]


LOOKALIKES = """npm install lodash@4.17.21 and see logo@2x.png or git@github.com:a/b.git
y = x@self.weight + a@b.T; follow @example.com
Array#each.with_index, C#10.net6, https://a.org/list.html#example.com, http://a.org:80#top.left
见 3.2.1.4 节，Chrome 120.0.0.0，version 11.2.202.235，v1.45.67.89，1.2.3.4，Server: nginx/1.9.7.1
192.168.1.1, 10.0.0.1, 127.0.0.1, 255.255.255.0, ::1, fe80::1, 2001:db8::1
ISBN 978-7-111-40701-0, ISBN 0-306-40615-2, ISBN 9787111407010, ISSN 1234-5679
doi:10.1000/13812345678 and https://doi.org/10.1016/0022-2836(81)90087-5
2024-05-13 12:30:45, 01.02.2019 10:00, 2019:12:01, 1715309867993, 1715309867, 20240513123045
Call 2019-11-18 or 1990-2005
$13812345678, 13,812,345,678, 13812345678元, 1 381 234 567, €4111111111111111
订单号110105194912310021，订单号：4111111111111111
x = 13812345678 * 2; f(4111111111111111); 3.13812345678; 13812345678/7
What are the prime factors of 13812345678? 4111111111111111除以3
[8536423310, 13812345678, 20365011074] and 0x13812345678 and 13812345678L
100 200 300 4000 500 600 7000
https://example.com/articles/13812345678/print and /ph-fair-preview-0806-20150804-story
550e8400-e29b-41d4-a716-446655440000 and 01 05 12 23 34
See 123 S. Ct. 456, the 1998 Supreme Court, 2008 Wall Street and 5 minutes down the road
In 80 Mount St. Helens woke; a 500 GB Hard Drive
In 2019 Avenue Capital sold; the Renegade 2; Garantie 15 ans; Via Twitter 5 days ago
地铁中山路2号线，5月3号，国务院第5号令，縣道196號，编号由07001-07002起，北京市朝阳区
微信支付，微信Windows版，QQ音乐，QQ2013，wxString, WeChat payments
password = input("Password: "); token = tokens[0]; password: str; api_key = "YOUR_API_KEY"
password = os.environ["PASSWORD"]; secret = "${SECRET}"; sort_key = "created_at"
risk-adjusted-return-on-capital-2019 and eos_token = "<|endoftext|>\"""".split("\n")


def test_versions_identifiers_dates_amounts_and_arithmetic_stay():
    assert set(masked(*LOOKALIKES)) == set(LOOKALIKES)


def test_cards_of_every_issuer_and_length_are_masked_only_if_the_checksum_holds():
    draw = random.Random(0)
    issuers = {"4": (13, 16, 19), "51": (16,), "2221": (16,), "37": (15,), "36": (14,)}
    issuers |= {"3528": (16, 19), "6011": (16,), "62": (16, 17, 18, 19), "6759": (13, 18)}
    cards = [
        prefix + "".join(draw.choices("0123456789", k=length - len(prefix)))
        for prefix, lengths in issuers.items()
        for length in lengths * 40
    ]
    texts = masked(*(f"他用{card}付款" for card in cards))
    assert [text == "他用<CARD>付款" for text in texts] == list(map(passes_luhn, cards))
    assert passes_luhn("79927398713") and not passes_luhn("79927398710")


@pytest.mark.parametrize(
    "text",
    ["🙂" * 2000 + "a", "a." * 500_000, "<" * 10**6, "1" * 200_000, "1 " * 20_000, "a@" * 5000],
    ids=lambda text: text[:2],
)
def test_pathological_text_passes_unchanged(text):
    assert masked(text) == [text]


WORDS = ["13812345678", "li@example.com", "微信", "qq", "WeChat", "wechaT", "pwd=", " St"]
PIECES = st.sampled_from([*'1380@.-+ ()：\n\\"号路是１🙂Q', *WORDS])
TEXTS = st.lists(PIECES, max_size=25).map("".join)


@given(st.lists(TEXTS, max_size=4))
def test_a_document_is_masked_alike_in_any_batch(texts):
    assert masked(*texts) == [masked(text)[0] for text in texts]


@given(st.lists(TEXTS, max_size=3))
def test_the_compiled_scan_agrees_with_its_plain_twin(texts):
    """Every keyword is found where a plain search finds it."""
    data, offsets = text_buffers(pa.array(texts, TEXT))
    found = anchors.find_anchors(data, offsets)
    ends = [
        int(offsets[row]) + at + len(word)
        for row, text in enumerate(texts)
        for at in range(len(text.encode()))
        for word in (b"qq", b"wechat", "微信".encode())
        if text.encode().lower().startswith(word, at)
    ]
    assert found.ends[found.kinds == anchors.HANDLE].tolist() == sorted(ends)


def fields(**values):
    names = ("title", "problem", "url", "source_id", "date", "metadata")
    table = pa.table({name: pa.array([values.get(name), None], pa.string()) for name in names})
    first, second = mask_fields(table, Finder()).to_pylist()
    assert set(second.values()) == {None}
    return first


def test_a_date_that_stayed_as_written_is_masked():
    assert fields(date="Monday, by li@example.com")["date"] == "Monday, by <EMAIL>"
    for date in ("2024-05-31 10:00:00.123456+08:00", "01/02/2024 10:30", "1717149600000000"):
        assert fields(date=date)["date"] == date


def test_urls_titles_and_ids_are_masked():
    row = fields(
        url="https://example.com/?to=li%40example.com&tel=%2B8613812345678",
        title="联系li@example.com",
        source_id="li@example.com",
    )
    assert row["url"] == "https://example.com/?to=<EMAIL>&tel=<PHONE>"
    assert (row["title"], row["source_id"]) == ("联系<EMAIL>", "<EMAIL>")
    plain = {"url": "https://example.com/%E4%B8%AD/4111111111111111", "source_id": "13812345678"}
    assert fields(**plain).items() >= plain.items()


def test_metadata_is_masked_at_any_depth_and_stays_json():
    metadata = {"phone": 13812345678, "a": [{"li@example.com": 'x\n13912345678 "y"'}], "n": 1.5}
    row = fields(metadata=json.dumps(metadata | {"password": "hunter2"}, separators=",:"))
    assert json.loads(row["metadata"]) == {
        "phone": "<PHONE>",
        "a": [{"<EMAIL>": 'x\n<PHONE> "y"'}],
        "n": 1.5,
        "password": "<SECRET>",
    }


@given(st.lists(TEXTS, max_size=3))
def test_any_metadata_stays_json(values):
    row = fields(metadata=json.dumps({"k": values}, ensure_ascii=False))
    assert len(json.loads(row["metadata"])["k"]) == len(values)


@pytest.mark.parametrize(
    ("line", "is_chat"),
    [
        ("2021-03-04 21:0{n}:11 {name}(12345678)\n好的，明天见", True),
        ("{name} 2021/3/4 21:0{n}:11\n好的，明天见", True),
        ("[3/4/21, 9:0{n}:11 PM] {name}: see you", True),
        ("04/03/2021, 21:0{n} - {name}: see you", True),
        ("[21:0{n}] <{name}> see you", True),
        ("2021-03-04 21:0{n}:11 INFO {name} started", False),
        ("9:0{n} Talk {n}: {name}", False),
        ("{name}: see you", False),
    ],
)
def test_chat_exports_are_told_from_logs_timetables_and_plays(line, is_chat):
    text = "\n".join(line.format(n=n, name=("小王", "Ann")[n % 2]) for n in range(6))
    assert is_chat_log(text, 6) == is_chat
