"""Flags as people mistype them."""

from harness import main
from quick import QuickCase

REFUSALS = {
    "--epoch 1": "did you mean --epochs?",
    "-epochs 1": "did you mean --epochs?",
    "--batch-size 8": "did you mean --batch?",
    "--optim adam": "did you mean --optimizer?",
    "--xyzzy": "choose from --mode, ",
    "--mode cudn": "did you mean cud",
    "--mode ,": "--mode needs a mode",
    "--net lenet": "did you mean lenet5?",
    "--optimizer adma": "did you mean adam?",
    "--batch 0": "--batch 0: give a whole number from 1 to 65536",
    "--batch 65537": "from 1 to 65536",
    "--batch 8,x": "--batch 8,x: give a whole number",
    "--epochs 1x": "--epochs: '1x' is not a whole number from 1",
    "--epochs 1.5": "'1.5' is not a whole number",
    "--epochs 4294967297": "is not a whole number from 1 to",
    "--epochs=": "'' is not a whole number",
    "--epochs": "--epochs needs a value",
    "--label --offline": "--label needs a value",
    "--seed -1": "'-1' is not a whole number from 0",
    "--lr nan": "--lr: 'nan' is not a number above 0",
    "--lr inf": "'inf' is not a number",
    "--lr 0": "'0' is not a number above 0",
    "--lr 0,01": "'0,01' is not a number",
    "--offline=no": "--offline takes no value",
    "--results=": "--results: the path is empty",
    "--encoding ansi": "--encoding: 'ansi' is not an encoding",
    "--encoding=": "--encoding: '' is not an encoding",
    "--force": "--force is not a flag of run",
    "--format html": "only for compare, check, history and report",
    "verify": "a command goes first",
    "--init nothing": "cannot read nothing",
    "--save nowhere/weights": "--save: cannot write nowhere/weights",
    "--save weights --batch 1,2": "--save needs a single",
}


class Flags(QuickCase):
    def test_each_mistake_gets_its_refusal(self):
        for words, phrase in REFUSALS.items():
            with self.subTest(words):
                self.assert_refused(words.split(), phrase)

    def test_a_mistyped_command_gets_a_suggestion(self):
        self.assertIn("did you mean history?", self.bench("histroy", code=2).stderr)

    def test_a_message_cannot_steer_the_terminal(self):
        self.assert_refused(["--net", "\x1b[2J"], "--net ?[2J is")

    def test_equals_signs_and_upper_case_work_and_the_last_flag_wins(self):
        (row,) = self.train("--batch", 8, "--batch=16", "--optimizer", "ADAM", "--label=--a=b", "--lr", "1E-2").rows
        self.assertEqual((row["batch"], row["optimizer"], row["label"], row["lr"]), ("16", "adam", "'--a=b", "0.01"))

    def test_a_label_stays_out_of_paths(self):
        label = '../../é "x",\n$(y)' + "z" * 300
        self.train("--label", label)
        self.assertEqual(self.saved_rows()[0]["label"], label)


if __name__ == "__main__":
    main()
