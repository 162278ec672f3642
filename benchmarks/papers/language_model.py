"""A small language model as a knowledge tracer, prompted as in Bhattacharyya et al. (2026)."""

import random
from collections.abc import Sequence

import polars as pl
import torch
from peft import LoraConfig, get_peft_model
from transformers import AttentionInterface, AutoModelForCausalLM, AutoTokenizer

INTRODUCTION = "Here are the questions that a student has answered, in order.\n\n"
OUTCOMES = ("The student answered incorrectly.\n\n", "The student answered correctly.\n\n")
REQUEST = "This one is new. Will the student answer it correctly? Reply only Yes or No."
# Long questions open with a schema that many share, so their ends are kept.
TEXT_LENGTH, CHOICES_LENGTH = 160, 80
TUNING_WINDOW = 10


def _attend_in_blocks(_, query, key, value, mask, scaling, **__):
    """Given a mask, torch also computes the half of attention that looks ahead. This skips it."""
    blocks = [
        torch.nn.functional.scaled_dot_product_attention(
            query[:, :, end - 512 : end],
            key[:, :, :end],
            value[:, :, :end],
            mask[:, :, end - 512 : end, :end],
            scale=scaling,
            enable_gqa=True,
        )
        for end in range(512, query.shape[2] + 512, 512)
    ]
    return torch.cat(blocks, 2).transpose(1, 2), None


AttentionInterface.register("blocks", _attend_in_blocks)


class LanguageModel:
    def __init__(self, name: str, questions: pl.DataFrame) -> None:
        torch.manual_seed(0)
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.network = AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.bfloat16, attn_implementation="blocks"
        )
        self.parameters = self.network.num_parameters()
        self.questions = {row["question_id"]: row for row in questions.iter_rows(named=True)}
        chat = [{"role": "user", "content": f"{INTRODUCTION}\0{REQUEST}"}]
        frame = self.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        self.opening, self.closing = map(self._tokens, frame.split("\0"))
        self.no, self.yes = (self._tokens(word)[0] for word in ("No", "Yes"))

    @torch.inference_mode()
    def predict(self, student: pl.DataFrame, first: int) -> pl.DataFrame:
        """The rows from `first` on, with the one-word reply, and the odds of Yes against No."""
        logits = self._reply_logits(student, first)
        return student[first:].with_columns(
            says_yes=(logits.argmax(1) == self.yes).numpy(),
            probability=(logits[:, self.yes] - logits[:, self.no]).sigmoid().numpy(),
        )

    def tune(self, students: Sequence[pl.DataFrame]) -> None:
        """One step of LoRA per student, on the replies for a random stretch of their answers."""
        lora = LoraConfig(r=8, lora_alpha=16, target_modules=["q_proj", "v_proj", "o_proj"])
        self.network = get_peft_model(self.network, lora)
        optimiser = torch.optim.AdamW(self.network.parameters(), 1e-3)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(students))
        starts = random.Random(0)
        for student in students:
            window = student.slice(starts.randint(0, len(student) - TUNING_WINDOW), TUNING_WINDOW)
            replies = [self.yes if score >= 0.5 else self.no for score in window["score"]]
            logits = self._reply_logits(window, 0)
            torch.nn.functional.cross_entropy(logits, torch.tensor(replies)).backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        self.network = self.network.merge_and_unload()

    def _reply_logits(self, student: pl.DataFrame, first: int) -> torch.Tensor:
        """Runs all of a student's prompts in one pass, since they share their history.

        Each request branches off after its question, and sees only itself and what came before.
        """
        tokens, forks = list(self.opening), []
        for row in student.iter_rows(named=True):
            tokens += self._tokens(self._describe(row["question_id"], row["skills"]))
            forks.append(len(tokens))
            tokens += self._tokens(OUTCOMES[row["score"] >= 0.5])
        forks, trunk, branch = forks[first:], len(tokens), len(self.closing)
        tokens += self.closing * len(forks)
        positions = [*range(trunk), *(fork + step for fork in forks for step in range(branch))]
        visible = torch.ones(len(tokens), len(tokens), dtype=torch.bool).tril()
        for fork, start in zip(forks, range(trunk, len(tokens), branch), strict=True):
            visible[start : start + branch, fork:start] = False
        hidden = torch.zeros(visible.shape, dtype=self.network.dtype).masked_fill(~visible, -1e30)
        output = self.network(
            input_ids=torch.tensor([tokens]),
            position_ids=torch.tensor([positions]),
            attention_mask=hidden[None, None],
            logits_to_keep=torch.arange(trunk + branch - 1, len(tokens), branch),
            use_cache=False,
        )
        return output.logits[0].float()

    def _describe(self, question_id: str, skills: list[str]) -> str:
        question = self.questions[question_id]
        return (
            f"Question {question_id}: {question['text'][-TEXT_LENGTH:]}\n"
            f"Choices: {(question['choices'] or '')[:CHOICES_LENGTH]}\n"
            f"Construct {', '.join(skills)}: {question['skill_text']}\n"
        )

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)
