#version 450
// Takes each word through some rounds of a random number generator.
layout(local_size_x = 64, local_size_x_id = 7) in;
layout(push_constant) uniform Work { uint rounds; };
layout(binding = 0) buffer Data { uint words[]; };

void main()
{
	uint place = gl_GlobalInvocationID.x % uint(words.length());
	uint word = words[place];

	for (uint i = 0; i < rounds; i++)
		word = (word ^ word >> 15) * 1664525u + 1013904223u;
	words[place] = word;
}
