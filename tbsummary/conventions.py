"""The habits of frameworks, as data. To recognise another framework, add a row to FRAMEWORKS and a test."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tbsummary.model import Split

SPLIT_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "valid",
    "valid": "valid",
    "validation": "valid",
    "dev": "valid",
    "eval": "valid",
    "evaluation": "valid",
    "test": "test",
    "testing": "test",
}
# At the end of a name these often mean "value" and "deviation", so there they count only beside a partner.
AMBIGUOUS_WORDS = ("val", "dev")
NO_SPLIT = re.compile(r"(?i)(std|standard|abs|mean)[_ .-]?dev$")
# Of rival partners, `train_loss_epoch` is preferred to `train_loss_step`.
PARTNER_SUFFIXES = ("epoch", "step")

# Which way is better, by the words of a metric's name. Lower is tried first: `reward_loss` is a loss.
LOWER_IS_BETTER = re.compile(
    r"\b(loss(es)?|err(ors?)?|r?mse|r?msle|mae|s?mape|nll|ppl|perplexity|wer|cer|fid|kid|lpips|bp[cbd]|ece|eer"
    r"|cross ?entropy|xent|regret|cost|epe|ade|fde)\b"
)
HIGHER_IS_BETTER = re.compile(
    r"\b(acc|accuracy|rew|rewards?|returns?|score|success|win|f [01]|precision|recall|auc|auroc|auprc|m?ap|m?ar"
    r"|m?iou|io u|dice|bleu|rouge|meteor|cider|chrf|psnr|ssim|r 2|ndcg|mrr|exact match|em|mcc|pearson|spearman"
    r"|pass|top [15])\b"
)
# A name with one of these measures something else than its other words say: `reward/std`, `loss_scale`.
NO_DIRECTION = re.compile(r"\b(std|var|count|num|len|length|time|runtime|scale|weight|coef|baseline)\b")


class Alias(NamedTuple):
    """An eval label that pairs with a train label of another name. `train` and `metric` may use its groups."""

    evaluation: str
    train: str
    metric: str


class Framework(NamedTuple):
    name: str
    signature: str = ""  # `eval_tags` and `bookkeeping` apply only in a folder with a tag like this
    eval_tags: tuple[tuple[Split, str], ...] = ()  # that hold no split word
    bookkeeping: str = ""  # tags that evaluation writes too, and that so are no sign of training
    placeholders: tuple[tuple[str, float], ...] = ()
    aliases: tuple[Alias, ...] = ()
    split_folders: tuple[tuple[str, Split], ...] = ()  # besides the split words themselves
    writer_folders: tuple[str, ...] = ()  # sibling folders that together are one run
    seed: str = ""  # where a folder's name holds the seed without saying so; group 1 is the number
    run_id: str = ""  # a part of a folder's name that differs between all runs


FRAMEWORKS = (
    Framework("AllenAct"),
    Framework(
        "Sample Factory",
        aliases=(
            Alias(r"eval/(.+)", r"policy_stats/avg_\1", r"\1"),
            Alias(r"eval/(reward|len)", r"\1/\1", r"\1"),
        ),
    ),
    Framework("MazeRL"),
    Framework(
        "Ray Tune and RLlib",
        aliases=(Alias(r"ray/tune/evaluation/(?:sampler_results|env_runners)/(.+)", r"ray/tune/\1", r"ray/tune/\1"),),
        run_id=r"_[0-9a-f]{5}_\d{5}(?:_\d+(?=_))?",
    ),
    Framework(
        "Trinity-RFT",
        signature=r"(rollout|bench)/.+/.+",
        eval_tags=(("test", r"bench/.+/.+"),),
        aliases=(Alias(r"(?:eval|bench)/[^/]+/(.+?)(?:/mean(?:@\d+)?)?", r"rollout/\1/mean", r"\1"),),
        writer_folders=("explorer", "trainer"),
    ),
    Framework(
        "Lightning",
        bookkeeping=r"epoch|hp_metric",
        placeholders=(("hp_metric", -1.0),),
        aliases=(Alias(r"(?:val|valid|test)([_/])(.+?)(?:_epoch)?/dataloader_idx_\d+", r"train\1\2", r"\2"),),
    ),
    Framework("Hugging Face Trainer", bookkeeping=r"train/(epoch|global_step|num_input_tokens_seen)"),
    Framework("Keras"),
    Framework("TF Estimator", split_folders=((r"eval_.+", "valid"),)),
    Framework(
        "Stable-Baselines3",
        aliases=(
            Alias(r"eval/mean_reward", "rollout/ep_rew_mean", "mean_reward"),
            Alias(r"eval/mean_ep_length", "rollout/ep_len_mean", "mean_ep_length"),
            Alias(r"eval/success_rate", "rollout/success_rate", "success_rate"),
        ),
    ),
    Framework(
        "CleanRL",
        aliases=(Alias(r"eval/(episodic_.+)", r"charts/\1", r"\1"),),
        seed=r"__(\d{1,9})(?=__\d{10}$)",
    ),
    Framework(
        "Ultralytics",
        signature=r"(train|val)/(box|cls|seg|pose)_loss|metrics/accuracy_top1|metrics/mAP50-95.*",
        eval_tags=(("valid", r"metrics/.+"),),
    ),
    Framework(
        "detectron2",
        signature=r"eta_seconds|rank_data_time|(bbox|segm|keypoints)/AP50",
        eval_tags=(("valid", r"(.+/)?(bbox|segm|keypoints|sem_seg|panoptic_seg|box_proposals)/.+"),),
    ),
    Framework(
        "MMEngine",
        signature=r"data_time|coco/.+_mAP|aAcc",
        eval_tags=(
            ("valid", r"(coco|pascal_voc|cityscapes|single-label|multi-label)/.+|accuracy/top\d+"),
            ("valid", r"aAcc|m(IoU|Acc|Dice|Fscore|Precision|Recall)"),
        ),
        bookkeeping=r"data_time|time|iter|step",
    ),
    Framework("fairseq", split_folders=((r"train_inner", "train"), (r"valid\d+", "valid"))),
    Framework("PyTorch"),
)

ALIASES = [(re.compile(alias.evaluation), alias) for framework in FRAMEWORKS for alias in framework.aliases]
PLACEHOLDERS = dict(pair for framework in FRAMEWORKS for pair in framework.placeholders)
SPLIT_FOLDERS = [pair for framework in FRAMEWORKS for pair in framework.split_folders]
WRITER_FOLDERS = [framework.writer_folders for framework in FRAMEWORKS if framework.writer_folders]
RANK_FOLDER = re.compile(r"(?i)(local_|global_)?(rank|worker|gpu|process)[_=-]?\d+")

# In folder names and in settings.
SEED = [
    re.compile(r"(?:(?<![A-Za-z])(?:(?:random|manual)_)?(?i:seed)|(?<=[a-z])Seed)[_=:. /-]?(\d+)"),
    *(re.compile(framework.seed) for framework in FRAMEWORKS if framework.seed),
]
RUN_ID = re.compile(
    "|".join(
        [
            *(framework.run_id for framework in FRAMEWORKS if framework.run_id),
            r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
            r"(?<![0-9A-Za-z.])(?=[0-9a-f]*[a-f])(?=(?:[a-f]*\d){2})(?!\d+e\d+(?![0-9a-f]))[0-9a-f]{7,40}(?![0-9A-Za-z])",
            r"(?<![A-Za-z])(?:version|run|trial|job|pid|id)[_=-]?\d+",
        ]
    )
)
_TIME = r"[0-2]\d[-_:.h]?[0-5]\d(?:[-_:.m]?[0-6]\ds?(?:[-_.]?\d{3,6})?)?"
DATE = re.compile(
    rf"(?<!\d)20\d\d[-_./]?(?:0\d|1[0-2])[-_./]?(?:0[1-9]|[12]\d|3[01])(?:[-_T /.]{{0,2}}{_TIME})?(?!\d)"
    rf"|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\d\d_\d\d-\d\d-\d\d(?:_[A-Za-z][A-Za-z0-9.-]*(?=/|$|_))?"
    r"|(?<![\d.])1[4-9]\d{8}(?:\.\d+)?(?!\d)"
)
# A number after one of these words tells runs apart: it never counts the resumes of one run.
NOT_A_COUNTER = re.compile(
    r"(?i)(?<![a-z])(seed|s|fold|split|cv|rank|worker|lr|bs|batch|size|depth|dim|width|layers?|heads?|k|n)[_-]?$|[=.]$"
)

# A number that follows a word directly is part of a name, as in `resnet50`, unless the word is one of these.
COUNTED_WORD = re.compile(r"(?i)(^|[^a-z])(train|exp|run|version|v|try|attempt|job|part|logs?)$|(^|[^a-z])$")

# Settings: which logged texts are configs, and which settings may differ between the parts of one run or experiment.
CONFIG_TAG = re.compile(r"(?i)config|cfg|args|arguments|param|option|setting|flags|(?<![a-z])(cmd|opts?)(?![a-z])")
SEED_KEY = re.compile(r"(?i)(^|[^a-z])seed$")
INCIDENTAL_KEY = re.compile(
    r"(?i)(^|[^a-z])(resume|restore)($|[^a-z])"
    r"|(^|[^\w])(id|rank|date)$"
    r"|(^|[^a-z])(uuid|pid|host|hostname|port|device|gpu|timestamp|(start|current)_(time|date)|run_name|logdir"
    r"|(run|job|trial|wandb|experiment|gpu|device|process)[_.-]?ids?|(local|global|node)[_-]?rank"
    r"|(out|output|log|logging|save|work|run|root|exp|results?|cache|tmp|ckpt|checkpoint|tensorboard|tb)"
    r"[_-]?(dir|path|folder|file))$"
)
PATH_KEY = re.compile(r"(?i)(^|[^a-z])(path|dir|file|folder|ckpt|checkpoint|load|continue)($|[^a-z])")
LENGTH_KEY = re.compile(
    r"(?i)((^|[^\w-])|(^|[^a-z])(max|total|num|n|num_train|train|training|start|initial|last|resume)[_-]?(env_)?)"
    r"(epochs?|iterations|steps|timesteps|iters?|updates?|frames|time)$"
)


def active(tags: Iterable[str]) -> list[Framework]:
    """The frameworks whose tag rules apply among these tags."""
    listing = "\n".join(tags)
    ruled = (framework for framework in FRAMEWORKS if framework.eval_tags or framework.bookkeeping)
    return [one for one in ruled if not one.signature or re.search(f"(?m)^(?:{one.signature})$", listing)]
