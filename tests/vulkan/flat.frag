#version 450
// One colour everywhere.
layout(location = 0) out vec4 colour;

void main()
{
	colour = vec4(1, 0, 1, 1);
}
