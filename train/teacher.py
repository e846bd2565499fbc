"""Step 1: fine-tune the teacher on human labels, and print its validation figures.

Run it again to resume. A row passes 24 layers forwards and 12 backwards, at 25 MFLOP for each layer
and token. For 164,000 rows of about 28 tokens that is 4 PFLOP: 11 hours at 100 GFLOP/s.
"""

from common.arguments import create_parser, enable_training_log
from common.teacher_model import ENGLISH_TEACHER
from common.teacher_training import train_teacher

if __name__ == "__main__":
    run_directory = create_parser(__doc__).parse_args().run_directory
    enable_training_log()
    train_teacher(ENGLISH_TEACHER, run_directory)
