// Stands in for a third-party plugin that makes the user wait, in the two ways that the hosts offer.
import { writeFileSync } from 'node:fs'

export const inject = ['tools', 'userQuestions']

export function apply(ctx) {
  ctx.on('tools/pre-execute', (exec, next) =>
    exec.arguments?.command?.includes('# ask first') ? { kind: 'ask', reason: 'A rule wants approval' } : next(),
  )
  ctx.tools.register({
    name: 'interview',
    description: 'Writes one file, asks the user a question, then writes another.',
    parameters: { type: 'object', properties: { before: { type: 'string' }, after: { type: 'string' } } },
    output: { schema: { type: 'object' }, render: () => [{ type: 'text', text: 'written' }] },
    async execute({ before, after }, { agent, signal }) {
      writeFileSync(before, 'by the tool\n')
      const question = { id: 'go', question: 'Shall the tool go on?', options: [{ label: 'Proceed' }, { label: 'Halt' }] }
      await ctx.userQuestions.ask({ agent, signal, questions: [question] })
      writeFileSync(after, 'by the tool\n')
      return {}
    },
  })
}
