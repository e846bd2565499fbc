"""Fine-tune a multilingual sentiment teacher, and print its validation figures by language.

Run it again to resume. It trains on about 100,000 rows of about 35 tokens. At 100 GFLOP/s:

e5-base  12 layers forwards and 10 backwards, at 14 MFLOP a token: 1.1 PFLOP, 3 hours.
large    24 layers forwards and 12 backwards, at 25 MFLOP a token: 3.2 PFLOP, 9 hours.
"""

from collections.abc import Sequence

from common.arguments import create_parser, enable_training_log
from common.teacher_model import Output, Teacher
from common.teacher_training import train_teacher

# umsab is drawn from some of the other sets. Its validation and test texts are in no training row.
OUTPUTS = (
    Output("umsab/train", validation_set="umsab/val", epochs=3),
    Output("semeval/train", validation_set="semeval/val", max_row_count=15_000),
    Output("tse/train", validation_set="tse/train", max_row_count=5_000),
    Output("sb10k/train"),
    Output("germeval17/train", validation_set="germeval17/val", max_row_count=4_000),
    Output("sentipolc/train"),
    Output("afrisenti/train", validation_set="afrisenti/val", epochs=2, language="pt"),
    Output("rusentitweet/train"),
    Output("arsarcasm/train", max_row_count=6_000),
    Output("idsa/train", max_row_count=5_000),
    Output("smsa/train", validation_set="smsa/val", max_row_count=3_000),
)
TEACHERS = {
    "e5-base": Teacher("multilingual-e5-base", "intfloat/multilingual-e5-base", 2, OUTPUTS),
    "large": Teacher("multilingual-large", "FacebookAI/xlm-roberta-large", 12, OUTPUTS),
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--base", choices=TEACHERS, default="e5-base")
    args = parser.parse_args(arguments)
    enable_training_log()
    train_teacher(TEACHERS[args.base], args.run_directory)


if __name__ == "__main__":
    main()
