"""Synthetic messages to a shop's help desk. Scores on them say little about real text."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .._utils import NonNegativeInt, checked, draw_seed

#: For each language: the templates of a message, and each class's words, commonest first.
_LANGUAGES = {
    "en": (
        "My {} and the {} are wrong.|Can you check the {} for my {}?|Still no {}, and no {}!"
        "|I asked about the {} and my {} on Monday.|Please help with this {}, or the {}.",
        {
            "account": "password login profile username email code settings inbox avatar "
            "nickname session token link captcha alias signup",
            "billing": "invoice refund charge card payment receipt price tax fee coupon "
            "balance deposit bill discount voucher credit",
            "delivery": "parcel courier address tracking package driver depot box postcode "
            "van locker shipment route label customs doorstep",
            "repair": "screen battery cable button motor hinge lamp fan speaker switch "
            "charger keyboard sensor lens filter pump",
        },
    ),
    "zh": (
        "我的{}和{}都不对。|请帮我查一下{}的{}？|还是没有{}，也没有{}！|周一问过{}和{}的事。"
        "|这个{}或者{}怎么办？",
        {
            "account": "密码 登录 资料 用户名 邮箱 验证码 设置 头像 昵称 "
            "注册 账号 权限 绑定 会员 实名 注销",
            "billing": "发票 退款 扣费 信用卡 付款 收据 价格 税率 手续费 "
            "优惠券 余额 押金 账单 折扣 分期 利息",
            "delivery": "包裹 快递 地址 物流 司机 仓库 纸箱 邮编 货车 "
            "驿站 运单 路线 海关 签收 派送 取件",
            "repair": "屏幕 电池 线缆 按钮 马达 铰链 灯泡 风扇 喇叭 "
            "开关 充电器 键盘 传感器 镜头 滤网 水泵",
        },
    ),
}


@checked
def make_messages(
    n_texts: NonNegativeInt = 500,
    *,
    language: Literal["en", "zh"] = "en",
    weights: Sequence[float] | None = None,
    random_state: Any = None,
) -> tuple[list[str], list[str]]:
    """Synthetic short texts, about "account", "billing", "delivery" or "repair".

    Each names two things of its class; one time in ten, the second is from any class.

    Parameters
    ----------
    n_texts : int, default=500
    language : {"en", "zh"}, default="en"
    weights : four numbers, default=None
        How common the classes are, in that order; by default equally.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X, y : lists of str

    Examples
    --------
    >>> X, y = make_messages(100, weights=[0, 1, 0, 0], random_state=0)
    >>> len(X), set(y)
    (100, {'billing'})
    """
    templates, words = _LANGUAGES[language]
    shares = np.ones(len(words)) if weights is None else np.array(weights, float)
    if shares.shape != (len(words),) or not (shares >= 0).all() or not shares.any():
        raise ValueError(
            f"weights must be {len(words)} numbers >= 0, not all zero; got {weights!r}."
        )
    rng = np.random.default_rng(draw_seed(random_state))

    def mention(label: str) -> str:
        choices = words[label].split()
        return choices[int(len(choices) * rng.random() ** 1.5)]

    X, y = [], rng.choice(list(words), n_texts, p=shares / shares.sum()).tolist()
    for label in y:
        other = str(rng.choice(list(words))) if rng.random() < 0.1 else label
        template = rng.choice(templates.split("|"))
        X.append(template.format(mention(label), mention(other)))
    return X, y
