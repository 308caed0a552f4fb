"""Language models of transformers, with random weights. bench/answers.ini has the truth."""

import choose
import torch  # type: ignore[import]
import transformers  # type: ignore[import]


def tokens(fixed: bool) -> None:
    """Two prompts are continued by 50 sampled tokens each."""
    config = transformers.GPT2Config(attn_implementation="eager")
    with torch.device("cuda"):
        model = transformers.GPT2LMHeadModel(config).half().eval()
        for _ in range(2):
            prompt = torch.randint(50000, (1, 32))
            model.generate(prompt, max_new_tokens=50, min_new_tokens=50, do_sample=True, top_k=20)


def norms(fixed: bool) -> None:
    """The norm of each gradient is read back by itself. The fix sums them on the GPU."""
    with torch.device("cuda"):
        model = transformers.BertForSequenceClassification(transformers.BertConfig()).bfloat16()
        words, labels = torch.randint(30000, (64, 384)), torch.randint(2, (64,))
    optimiser = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    for _ in range(30):
        model(words, labels=labels).loss.backward()
        if fixed:
            torch.nn.utils.get_total_norm([p.grad for p in model.parameters()])
        else:
            sum(p.grad.norm().item() ** 2 for p in model.parameters())
        optimiser.step()
        optimiser.zero_grad()
    torch.cuda.synchronize()


def lengths(fixed: bool) -> None:
    """Small batches of varying length, so the libraries pick other kernels from step to step."""
    with torch.device("cuda"):
        config = transformers.DistilBertConfig(attn_implementation="eager")
        model = transformers.DistilBertForSequenceClassification(config).bfloat16()
    optimiser = torch.optim.AdamW(model.parameters(), 1e-5)
    for step in range(60):
        words = torch.randint(30000, (8, 20 + step * 37 % 101))
        model(words.cuda(), labels=torch.zeros(8).long().cuda()).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    torch.cuda.synchronize()


def translation(fixed: bool) -> None:
    """An encoder runs once, and a beam search then takes 70 tokens."""
    config = transformers.T5Config(decoder_start_token_id=0)
    with torch.device("cuda"):
        model = transformers.T5ForConditionalGeneration(config).bfloat16().eval()
        words = torch.randint(2, 30000, (2, 40))
        model.generate(words, max_new_tokens=70, min_new_tokens=70, num_beams=3)


choose.run(tokens, norms, lengths, translation)
