"""The toy languages behind the synthetic corpora.

A rule lists its alternatives between bars. A symbol in capitals is another rule, and
any other is written ``word/TAG``. A "+" glues the parts on either side into one word,
which is how most names come to be new in a test set. PER, LOC and ORG are entities.
"""

ENTITIES = ("PER", "LOC", "ORG")

ENGLISH = {
    "SENTENCE": "CLAUSE ./PUNCT | CLAUSE WHEN ./PUNCT | WHEN ,/PUNCT CLAUSE ./PUNCT"
    " | CLAUSE and/CCONJ CLAUSE ./PUNCT",
    "CLAUSE": "PER MOVES LOC | PER works/VERB at/ADP ORG | PER met/VERB WHO in/ADP LOC"
    " | WHO DID THING | WHO DID THING from/ADP LOC | ORG opened/VERB THING near/ADP LOC"
    " | THING was/AUX QUALITY | WHO praised/VERB NAMED | THING mentions/VERB NAMED"
    " | they/PRON ACT THING | we/PRON will/AUX ACT THING",
    "WHO": "PER | PER | ORG | the/DET ROLE",
    "NAMED": "PER | LOC | ORG",
    "THING": "the/DET ITEM | the/DET QUALITY ITEM | another/DET ITEM",
    "MOVES": "lives/VERB in/ADP | moved/VERB to/ADP | visited/VERB | left/VERB",
    "DID": "bought/VERB | sold/VERB | wrote/VERB | wanted/VERB | checked/VERB",
    "ACT": "plan/VERB | report/VERB | book/VERB | order/VERB | review/VERB",
    "ITEM": "plan/NOUN | report/NOUN | book/NOUN | order/NOUN | review/NOUN | works/NOUN"
    " | office/NOUN | shop/NOUN",
    "ROLE": "mayor/NOUN | teacher/NOUN | board/NOUN | team/NOUN",
    "QUALITY": "new/ADJ | small/ADJ | late/ADJ | useful/ADJ | sold/ADJ",
    "WHEN": "today/ADV | on/ADP Monday/PROPN | in/ADP May/PROPN | in/ADP 20/NUM + YEAR",
    "YEAR": "04/NUM | 11/NUM | 19/NUM | 23/NUM | 26/NUM",
    "PER": "GIVEN | GIVEN FAMILY | GIVEN FAMILY | FAMILY",
    "LOC": "CITY | CITY | ROOT + PLACE | New/PROPN ROOT + PLACE | Lake/PROPN ROOT",
    "ORG": "ROOT + BRAND | FAMILY FIRM | ROOT + BRAND FIRM | Bank/PROPN of/ADP CITY",
    "FAMILY": "ROOT + KIN",
    "GIVEN": "Ada/PROPN | Bob/PROPN | Chen/PROPN | Dina/PROPN | Omar/PROPN | May/PROPN"
    " | Ivan/PROPN | Mei/PROPN | Tom/PROPN | Sofia/PROPN",
    "CITY": "Paris/PROPN | London/PROPN | Cairo/PROPN | Lima/PROPN | Sofia/PROPN | Oslo/PROPN",
    "ROOT": "Al/PROPN | Ash/PROPN | Bel/PROPN | Bran/PROPN | Cal/PROPN | Dor/PROPN | El/PROPN"
    " | Fen/PROPN | Gar/PROPN | Hal/PROPN | Kel/PROPN | Lin/PROPN | Mar/PROPN | Nor/PROPN"
    " | Pen/PROPN | Ros/PROPN | Tal/PROPN | Wes/PROPN",
    "KIN": "son/PROPN | man/PROPN | ley/PROPN | ton/PROPN | ez/PROPN | ova/PROPN",
    "PLACE": "ville/PROPN | ford/PROPN | burg/PROPN | ton/PROPN | mouth/PROPN",
    "BRAND": "tech/PROPN | soft/PROPN | ex/PROPN | ford/PROPN",
    "FIRM": "Inc/PROPN | Group/PROPN | Labs/PROPN | Motors/PROPN",
}

CHINESE = {
    "SENTENCE": "CLAUSE 。/PUNCT | WHEN ，/PUNCT CLAUSE 。/PUNCT | CLAUSE ，/PUNCT CLAUSE 。/PUNCT",
    "CLAUSE": "PER MOVES LOC | PER 在/ADP ORG 工作/VERB | PER 在/ADP LOC 见到/VERB 了/AUX WHO"
    " | WHO DID 了/AUX THING | ORG 位于/VERB LOC | THING 很/ADV QUALITY"
    " | WHO 提到/VERB NAMED | 我们/PRON 正在/ADV ACT THING",
    "WHO": "PER | PER | ORG | ROLE",
    "NAMED": "PER | LOC | ORG",
    "THING": "ITEM | QUALITY 的/PART ITEM | 这/DET 项/NOUN ITEM",
    "MOVES": "住/VERB 在/ADP | 来自/VERB | 访问/VERB 了/AUX | 离开/VERB 了/AUX",
    "DID": "完成/VERB | 发表/VERB | 检查/VERB | 开始/VERB",
    "ACT": "计划/VERB | 研究/VERB | 报告/VERB | 调查/VERB",
    "ITEM": "计划/NOUN | 研究/NOUN | 报告/NOUN | 调查/NOUN | 工作/NOUN | 生命/NOUN 科学/NOUN",
    "ROLE": "市长/NOUN | 老师/NOUN | 研究生/NOUN | 大学生/NOUN",
    "QUALITY": "新/ADJ | 重要/ADJ | 简单/ADJ | 成功/ADJ",
    "WHEN": "今天/NOUN | 去年/NOUN | 20/NUM + YEAR 年/NOUN",
    "YEAR": ENGLISH["YEAR"],
    "PER": "FAMILY + ROOT | FAMILY + ROOT + ROOT",
    "LOC": "CITY | CITY | ROOT + ROOT + PLACE | ROOT + PLACE",
    "ORG": "CITY FIRM | ROOT + ROOT FIRM | CITY ROOT + ROOT FIRM",
    "FAMILY": " | ".join(f"{name}/PROPN" for name in "王李张刘陈杨黄赵周林江高"),
    "CITY": "北京/PROPN | 上海/PROPN | 南京/PROPN | 成都/PROPN | 广州/PROPN | 西安/PROPN",
    "ROOT": " | ".join(
        f"{root}/PROPN" for root in "华明安宁海文平新成东金云青长永光山林"
    ),
    "PLACE": "市/PROPN | 县/PROPN | 山/PROPN | 江/PROPN",
    "FIRM": "大学/NOUN | 银行/NOUN | 公司/NOUN | 研究所/NOUN",
}
