"""The built-in evidence for each domain. Phrases are split at commas; `0` is any number."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    enough: float
    """The weight of keywords that settles the domain."""
    strong: str
    """Phrases of weight 2, seldom seen elsewhere."""
    weak: str
    """Phrases of weight 1."""
    urls: str = ""
    """A pattern over `host/path` that settles the domain."""
    url_hints: str = ""
    """A pattern that goes half way."""


# A subject beats a form: a medical abstract is medical.
SUBJECTS = {
    "code": Evidence(
        14,
        """def, elif, const, func, ifndef, endif, typedef, println, printf, nullptr, std, args,
        kwargs, isinstance, doctest, public static, public class, module exports, use strict,
        console log, return self, if err, pub fn, let mut, import java, select from, bin bash""",
        """import, return, self, void, int, var, bool, str, struct, namespace, include, null,
        nil, none, true, false, else, len, init, function, string, class, package, require,
        assert""",
        r"^(github|gitlab|gitee|raw\.githubusercontent)\.com/.*\.(py|c|cc|cpp|h|hpp|js|jsx|ts|tsx"
        r"|go|rs|java|kt|rb|php|cs|swift|scala|sh|sql|lua|r|jl)$",
    ),
    "math": Evidence(
        11,
        """theorem, lemma, corollary, mathbb, mathcal, frac, sqrt, polynomial, integers,
        morphism, isomorphism, eigenvalue, solve for, prove that, quadratic, 定理, 引理, 推论,
        多项式, 正整数, 求证, 不等式, 等差数列, 导数, 解得, 同余, 微分方程, 特征值""",
        """proof, equation, equations, integer, finite, matrix, denote, suppose, how many,
        how much, twice as, times as, total of, in total, divided by, sum of, fraction,
        triangle, algebra, integral, probability, 证明, 方程, 函数, 整数, 矩阵, 求解, 已知,
        公式, 复杂度, 三角形, 概率, 集合, 向量, 素数, 质数, 因此有, 一共有""",
        r"(^|\.)(mathoverflow\.net|math\.stackexchange\.com|artofproblemsolving\.com"
        r"|proofwiki\.org|mathworld\.wolfram\.com|ncatlab\.org)/",
    ),
    "law": Evidence(
        10,
        """plaintiff, defendant, appellant, appellee, petitioner, pursuant to, hereby, herein,
        hereof, hereunder, thereof, hereinafter, this agreement, subsection, statute, u s c,
        court of appeals, indemnify, shall be, shall not, shall have, present invention,
        prior art, whereas, witnesseth, hereto, thereto, therein, whereof, thereunder, herewith,
        the parties agree, entered into, by and between, effective date, set forth,
        governing law, notwithstanding, without limitation, sole discretion, written notice,
        written consent, representations and warranties, confidential information,
        receiving party, disclosing party, either party, each party, other party, licensor,
        licensee, lessor, lessee, shall mean, provided that, subject to the, be it enacted,
        this act, public law, c f r, federal register, district court, circuit court,
        trial court, summary judgment, certiorari, remanded, plaintiffs, defendants, respondent,
        f 2d, f 3d, embodiment, embodiments, wherein, the invention, this invention,
        skilled in the art, patent application, u s pat, application ser,
        incorporated by reference, 本法, 本条例, 本办法, 本规定, 本解释, 本决定, 第一条, 第二条,
        第三条, 第四条, 第五条, 条规定, 第一章, 总则, 应当, 施行, 原告, 被告, 上诉人, 本院认为,
        甲方, 乙方, 行政法规, 司法解释, 会议通过, 修正案, 前款""",
        """shall, court, jurisdiction, statutory, provisions, liability, attorney, counsel,
        parties, amended, in accordance with, litigation, tort, clause, breach, judgment,
        agreement, obligations, termination, applicable, covenants, terms and conditions,
        affiliates, section 0, article 0, act of 0, enacted, legislation, regulations, federal,
        congress, affirmed, appeal, motion, testimony, statutes, invention, comprising,
        comprises, apparatus, plurality, patent, relates to, 条例, 人民法院, 依法, 依照, 不得,
        法律, 诉讼, 当事人, 常务委员会, 中华人民共和国, 主管部门, 公布, 刑法, 判决, 合同, 罚款,
        修正, 修订, 十条, 一条, 二条""",
        r"(^|\.)(courtlistener\.com|law\.cornell\.edu|justia\.com|legislation\.gov\.uk"
        r"|eur-lex\.europa\.eu|flk\.npc\.gov\.cn|wenshu\.court\.gov\.cn|pkulaw\.com)/",
    ),
    "medical": Evidence(
        7,
        """patients, clinical, diagnosis, diagnosed, symptoms, syndrome, carcinoma, tumor,
        tumour, postoperative, preoperative, surgical, chemotherapy, hypertension, diabetes,
        placebo, randomized, randomised, mortality, morbidity, lesions, serum, renal, cardiac,
        coronary, pulmonary, biopsy, prognosis, underwent, physicians, cardiovascular,
        arterial, artery, resection, metastasis, metastatic, malignant, benign, myocardial,
        ventricular, aortic, hepatic, gastric, colorectal, cervical, cerebral, vascular,
        venous, abdominal, respiratory, neonatal, fetal, gestational, anesthesia, analgesia,
        laparoscopic, endoscopic, lymph, radiotherapy, ultrasound, mri, tomography, insulin,
        diabetic, asthma, arthritis, sepsis, psychiatric, schizophrenia, dementia, ischemic,
        infarction, prostate, urinary, symptomatic, clinically, clinicians, primary care,
        odds ratio, 0 ci, mg kg, mmhg, therapeutic, inflammatory, inflammation, antibiotics,
        pediatric, diagnostic, 患者, 症状, 治疗, 诊断, 临床, 服用, 药物, 高血压, 糖尿病,
        并发症, 病情, 病因, 用药, 术后, 肿瘤, 炎症, 综合征, 口服, 发病, 确诊, 疗效""",
        """patient, disease, diseases, treatment, treated, therapy, cancer, surgery, infection,
        chronic, acute, dose, drug, medication, hospital, medical, blood, pain, cells,
        disorder, cohort, prevalence, incidence, vaccine, pregnancy, liver, lung, risk factors,
        physician, complications, recurrence, survival, screening, trial, baseline, follow up,
        plasma, tissue, bone, breast, kidney, heart, brain, muscle, nerve, fracture, stroke,
        trauma, injury, obesity, depression, illness, virus, immune, receptor, hormone,
        infants, maternal, smoking, healthy, health, hospitals, surgeons, drugs, disorders,
        infections, mg, ml, intervention, associated with, risk of, subjects, nursing,
        healthcare, dental, nurses, health care, outcomes, retrospective, prospective, imaging,
        疾病, 医生, 医院, 手术, 血压, 血糖, 感染, 疼痛, 慢性, 急性, 病人, 细胞, 血管, 发作,
        检查, 饮食, 复发, 中药, 癌, 治愈""",
        r"(^|\.)(pubmed\.ncbi\.nlm\.nih\.gov|medlineplus\.gov|mayoclinic\.org|webmd\.com"
        r"|medscape\.com|nejm\.org|thelancet\.com|bmj\.com|dxy\.cn|haodf\.com|39\.net)/",
    ),
    "finance": Evidence(
        15,
        """earnings per share, ebitda, cash flow, balance sheet, net income, gross margin,
        dividend, dividends, forward looking statements, investor relations, earnings call,
        conference call, fiscal year, basis points, etf, equities, securities, portfolio,
        liquidity, operating income, chief financial officer, cfo, year over year, gaap,
        operating margin, operating expenses, net sales, net revenue, net loss, diluted,
        capital expenditures, capex, share repurchase, buyback, shareholders equity,
        question and answer session, listen only, prepared remarks, earnings release,
        earnings conference, sec filings, form 0 k, risks and uncertainties, quarterly results,
        financial results, financial measures, chief executive officer, price target, 净利润,
        市盈率, 每股, 涨停, 净值, 基金经理, 股票型, 收益率, 沪指, 资产负债, 现金流, 毛利率, 仓位,
        持仓, a股, 营业收入""",
        """revenue, revenues, earnings, quarter, investors, stock, stocks, bonds, equity, assets,
        interest rate, mortgage, loan, loans, trading, financial, investment, capital, fund,
        funds, guidance, margin, margins, fiscal, shareholders, full year, outlook, analyst,
        profitability, sequentially, operator, valuation, 基金, 股票, 债券, 证券, 投资者, 利率,
        股价, 期货, 贷款, 融资, 估值, 上市公司, 央行, 理财, 指数""",
        r"(^|\.)(seekingalpha\.com|investopedia\.com|sec\.gov|morningstar\.com|eastmoney\.com"
        r"|xueqiu\.com|cninfo\.com\.cn)/",
        r"^(finance|money|stock|fund)\.",
    ),
}
FORMS = {
    "encyclopedia": Evidence(
        8,
        """also known as, was an american, is a genus, is a species, is a village, is a town,
        is a city, is a municipality, 0 census, early life, etymology, citation needed,
        is derived from, was born in, best known for, 又称, 又名, 亦称, 学名, 英语, 拉丁语,
        是一种, 是一位, 是一部, 下辖, 生平, 世纪, 古称, 旧称, 或称, 通称, 出生于, 年间, 公元,
        0 年代, 平方公里""",
        """is a, was a, is an, was an, known as, refers to, referred to as, century,
        was founded, is the, was the, were, born, died, commonly, typically, usually, is used,
        is known, was established, located in, consists of, population, named after,
        originally, the term, 0 年, 位于, 简称, 称为, 是指, 是一个, 之一, 成立于, 人口, 面积,
        历史, 时期, 属于, 最早, 其后, 起源, 命名, 分布, 地区, 帝国, 王朝, 著名, 主要, 通常,
        一般, 例如, 由于, 当时, 后来, 亦, 则""",
        r"(^|\.)(wikipedia\.org|britannica\.com|baike\.(baidu|sogou|so)\.com|baike\.com"
        r"|encyclopedia\.com|plato\.stanford\.edu)/",
        r"/wiki/",
    ),
    "papers": Evidence(
        8,
        """in this paper, this paper, we propose, we show, we present, et al, our results,
        results show, related work, state of the art, this study, documentclass, usepackage, doi,
        in this work, this work, we introduce, we demonstrate, we investigate, we evaluate,
        we describe, we study, we report, we derive, we develop, our approach, our method,
        our model, our analysis, our findings, our contributions, previous work, prior work,
        previous studies, future work, experimental results, results suggest, results indicate,
        outperforms, is organized as follows, shown in figure, shown in table, shown in fig,
        begin document, begin abstract, maketitle, citep, citet, 1 introduction, 本文, 摘要,
        关键词, 结果表明, 研究表明, 实验结果, 参考文献, 中图分类号, 文献标识码, 进行了研究,
        提出了一种, 分析了, 探讨了, 研究了, 仿真, 本研究""",
        """abstract, introduction, methods, experiments, dataset, proposed, analysis, hypothesis,
        empirical, cite, fig, we find, literature, significantly, we use, we consider,
        we observe, we also, respectively, approaches, framework, models, parameters, evaluation,
        experimental, theoretical, baselines, datasets, table 0, figure 0, section 0, eq,
        keywords, i e, e g, 研究, 分析, 方法, 模型, 提出, 基于, 采用, 实验, 试验, 理论, 算法,
        显著, 结论, 探讨, 参数""",
        r"(^|\.)(arxiv\.org|aclanthology\.org|openreview\.net|sciencedirect\.com|doi\.org"
        r"|ieeexplore\.ieee\.org|dl\.acm\.org|link\.springer\.com|cnki\.(net|com\.cn))/",
    ),
    "news": Evidence(
        6,
        """he said, she said, said in a statement, spokesman, spokeswoman, spokesperson,
        told reporters, reuters, associated press, officials said, police said, he added,
        she added, he told, she told, has said, prime minister, chief executive, 0 year old,
        记者, 日电, 日讯, 新华社, 中新网, 本报, 据悉, 据了解, 据报道, 报道称, 责任编辑, 通讯员,
        日消息, 北京时间, 当地时间, 近日, 日前, 发布会, 导语, 编者按, 接受采访, 据介绍, 发言人,
        讯""",
        """said, told, mr, says, announced, according to, last year, last week, last month,
        this week, next year, this year, on monday, on tuesday, on wednesday, on thursday,
        on friday, on saturday, on sunday, yesterday, minister, government, officials,
        is expected to, analysts, has been, have been, had been, coach, season, added,
        insisted, admitted, claimed, warned, confirmed, revealed, reported, earlier this,
        last season, next month, next week, election, president, chairman, boss, champion,
        victory, defeat, injury, percent, per cent, is due to, is set to, could be, would be,
        told the, said the, said it, said he, 表示, 报道, 今年, 去年, 昨日, 昨天, 今日, 日上午,
        日下午, 日晚, 0 月 0 日, 负责人, 来源, 消息, 透露, 目前, 此次, 本次, 举行, 举办, 发布,
        新闻, 媒体, 同比, 近年来, 今天, 本周, 赛季, 编辑, 组图, 上半年, 下半年, 截至, 预计,
        宣布, 据统计, 指出, 强调, 开展, 推进, 市民, 现场, 启动, 业内, 人士, 本场, 比赛, 球队,
        主帅, 出席, 亮相, 上市, 推出, 近期, 网友, 图片, 摄, 下一步""",
        r"(^|\.)(reuters\.com|apnews\.com|cnn\.com|nytimes\.com|theguardian\.com|xinhuanet\.com"
        r"|washingtonpost\.com|people\.com\.cn|chinanews\.com(\.cn)?|thepaper\.cn)/",
        r"^news\.|/news/",
    ),
    "books": Evidence(
        9,
        """project gutenberg, chapter i, chapter ii, chapter 1, chapter one, said i, said he,
        said she, cried, exclaimed, murmured, whispered, thee, thou, thy, hath, muttered,
        stammered, shook his head, shook her head, cried the, my dear, said mr, said mrs,
        no part of this book, this ebook, prologue, epilogue, 笑道, 说道, 问道, 且说, 话说, 却说,
        只见, 下回分解, 第一回, 曰, 忽然, 楔子""",
        """chapter, replied, her eyes, his eyes, his face, her face, she had, he had, nodded,
        glanced, sighed, stared, upon, i had, he was, she was, he could, she could, himself,
        herself, his hand, her hand, his voice, her voice, his head, her head, the door, smiled,
        shrugged, frowned, gazed, leaned, answered, he asked, she asked, seemed, silence, 一面,
        心中, 众人, 听了, 罢, 便, 仿佛, 似的, 不禁, 遂, 乃, 矣""",
        r"(^|\.)(gutenberg\.org|wikisource\.org|qidian\.com|jjwxc\.net|ctext\.org"
        r"|archiveofourown\.org)/",
    ),
    "dialogue": Evidence(
        20,
        "uh, um, mm hmm, uh huh, you re welcome, 不客气, 不用客气, 不用谢, 再见",
        """yeah, okay, ok, hello, thank you, oh, hmm, 你好, 您好, 好的, 谢谢, 请问, 嗯, 帮我""",
    ),
}
# For the characters of the phrases above, Simplified and then Traditional.
SCRIPT_PAIRS = """论論 项項 数數 证證 导導 余餘 征徵 阵陣 复複 杂雜 质質 条條 办辦 规規 释釋
决決 总總 则則 应應 当當 诉訴 认認 为為 会會 议議 过過 讼訟 务務 员員 华華 国國 门門 罚罰 订訂
状狀 疗療 诊診 断斷 临臨 药藥 压壓 并併 发發 术術 后後 肿腫 综綜 确確 医醫 细細 检檢 饮飲 净淨
润潤 涨漲 经經 沪滬 资資 产產 负負 债債 现現 仓倉 营營 业業 价價 货貨 贷貸 财財 称稱 学學 语語
种種 辖轄 纪紀 旧舊 于於 间間 简簡 个個 积積 历歷 时時 属屬 区區 来來 关關 键鍵 词詞 结結 实實
验驗 参參 献獻 图圖 类類 号號 标標 识識 码碼 进進 讨討 采採 试試 显顯 记記 电電 讯訊 网網 报報
据據 责責 编編 辑輯 访訪 绍紹 举舉 闻聞 体體 赛賽 组組 说說 问問 话話 却卻 见見 众眾 听聽 罢罷
气氣 谢謝 请請 帮幫 周週"""
